"""Counts, regions and distances for a whole batch of levels at once."""

import functools
from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np

from rlkernel_pcgrl.arrays import Flags, Ints, Levels
from rlkernel_pcgrl.grid import paths, regions, sweeps
from rlkernel_pcgrl.grid.doors import Locks
from rlkernel_pcgrl.grid.moves import Physics, bitmask
from rlkernel_pcgrl.grid.player import Player
from rlkernel_pcgrl.grid.rooms import RoomGraph

Tiles: TypeAlias = int | Sequence[int]


@functools.cache
def _bits(tiles: int | tuple[int, ...]) -> int:
    return 1 << tiles if isinstance(tiles, int) else bitmask(tiles)


def _bitmask(tiles: Tiles) -> int:
    """Encode a set of tiles as the bitmask that the kernels take."""
    return _bits(tiles if isinstance(tiles, int) else tuple(tiles))


class Grid:
    """Graph queries on ``(B, height, width)`` levels. Moves go four ways, never off the map."""

    def __init__(
        self,
        levels: Levels,
        kinds: int,
        physics: Physics | None = None,
        room_size: tuple[int, int] | None = None,
        locks: Locks | None = None,
    ) -> None:
        self.levels = np.ascontiguousarray(levels, dtype=np.int8)
        self._kinds, self._physics, self._locks = kinds, physics, locks or Locks()
        self._counts: Ints | None = None
        self._room_size = room_size
        self._rooms: dict[tuple[int, int], RoomGraph] = {}

    @property
    def is_plain(self) -> bool:
        """Whether the game's own moves are these: it has neither locks nor gravity."""
        return not self._physics or not (
            self._physics.footing.gravity or self._physics.locked.any()
        )

    @functools.cached_property
    def player(self) -> Player:
        """The queries that follow the game's own moves, on a grid that a game has made."""
        assert self._physics is not None
        return Player(self.levels, self._physics, self._locks)

    def holds(self, tiles: Tiles) -> Flags:
        """Return a ``(B, height, width)`` mask of the cells that hold one of ``tiles``."""
        return regions.members(self.levels, _bitmask(tiles))

    def count(self, tiles: Tiles) -> Ints:
        """Return ``(B,)`` counts of the cells that hold one of ``tiles``."""
        if self._counts is None:
            self._counts = regions.histogram(self.levels, self._kinds)
        if isinstance(tiles, int):
            return self._counts[tiles, :]
        counts: Ints = functools.reduce(np.add, [self._counts[tile] for tile in tiles])
        return counts

    def regions(self, tiles: Tiles) -> Ints:
        """Return ``(B,)`` counts of the connected components that ``tiles`` form."""
        return regions.count(self.levels, _bitmask(tiles))

    def rooms(self, through: Tiles, walls: Tiles) -> RoomGraph:
        """Return the graph of rooms: those of the game's grid, or else those within ``walls``."""
        if (key := (_bitmask(through), _bitmask(walls))) not in self._rooms:
            self._rooms[key] = (
                RoomGraph.on_grid(self.holds(through), self._room_size)
                if self._room_size
                else RoomGraph.free_form(self.holds(through), self.holds(walls))
            )
        return self._rooms[key]

    def distance(
        self, start: Tiles, goal: Tiles, through: Tiles, where: Flags | None = None
    ) -> Ints:
        """Return ``(B,)`` shortest path lengths from a ``start`` to a ``goal`` tile, or -1.

        Only the cells in between must be of ``through``. Levels outside ``where`` get 0.
        """
        where = np.ones(len(self.levels), bool) if where is None else where
        return paths.distance(
            self.levels, _bitmask(start), _bitmask(goal), _bitmask(through), where
        )

    def distances(self, start: Flags, through: Tiles) -> Ints:
        """Return ``(B, height, width)`` distances from the nearest ``start`` cell, or -1.

        A cell that blocks has the distance that it would have if it alone were open.
        """
        return paths.distances(self.levels, np.ascontiguousarray(start), _bitmask(through))

    def what_if(self, start: Tiles, goal: Tiles, through: Tiles) -> tuple[Ints, Ints, Ints]:
        """Return three ``(B, height, width)`` distance maps: from ``start``, from ``goal``, and
        between those two if the cell were toggled between open and blocked.
        """
        near, far = (self.distances(self.holds(tiles), through) for tiles in (start, goal))
        return near, far, paths.toggled(self.levels, _bitmask(through), near, far)

    def longest_path(self, through: Tiles) -> tuple[Ints, Ints]:
        """Return ``(B,)`` longest shortest paths by double sweep, and their ``(B, 2)`` ends.

        The ends are row-major cell numbers, or -1 where no cell is open.
        """
        return paths.longest(self.levels, _bitmask(through))

    def topology(self, tiles: Tiles) -> Ints:
        """Return ``(B, height, width, 5)`` connectivity features for the regions of ``tiles``.

        The five are: the size of its region if that is not the largest; whether blocking it splits
        its region; its open neighbours; the regions that they belong to; whether one of those is
        the largest.
        """
        features = regions.topology(self.levels, _bitmask(tiles))
        features[..., 1] = features[..., 1] > 0
        return features

    def connectivity(self, tiles: Tiles) -> tuple[Ints, Ints]:
        """Return two ``(B, height, width)`` maps for the regions of ``tiles``: the size of a cell's
        region if that is not the largest, and that of the smaller part which blocking it cuts off.
        """
        features = regions.topology(self.levels, _bitmask(tiles))
        return features[..., 0], features[..., 1]

    def survey(self, through: Tiles, landmarks: Sequence[Tiles]) -> Iterator[tuple[slice, Ints]]:
        """Yield the rows of each part of the batch, and ``(rows, height, width, n)`` values.

        Those are the five of ``topology``, and then the ``distances`` from each landmark.
        """
        if sweeps.suits(self.levels):
            starts = np.array([*map(_bitmask, landmarks)], np.int64)
            for first in range(0, len(self.levels), sweeps.LANES):
                rows = slice(first, first + sweeps.LANES)
                yield rows, sweeps.survey(self.levels[rows], _bitmask(through), starts)
        else:
            moves = [self.distances(self.holds(each), through)[..., None] for each in landmarks]
            yield slice(None), np.concatenate([self.topology(through), *moves], 3, dtype=np.int16)
