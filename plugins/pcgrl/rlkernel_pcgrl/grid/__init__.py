"""Counts, regions and distances for a whole batch of levels at once."""

import functools
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from rlkernel_pcgrl.arrays import Flags, Ints, Levels
from rlkernel_pcgrl.grid import paths, regions

Tiles: TypeAlias = int | Sequence[int]


@functools.cache
def _bits(tiles: int | tuple[int, ...]) -> int:
    return 1 << tiles if isinstance(tiles, int) else sum({1 << tile for tile in tiles})


def _set(tiles: Tiles) -> int:
    """A set of tiles as the kernels take it: one bit each."""
    return _bits(tiles if isinstance(tiles, int) else tuple(tiles))


class Grid:
    """Questions about ``(B, height, width)`` levels. Moves go four ways, and never off the map."""

    def __init__(self, levels: Levels, kinds: int) -> None:
        self.levels = np.ascontiguousarray(levels, dtype=np.int8)
        self._kinds = kinds
        self._counts: Ints | None = None

    def holds(self, tiles: Tiles) -> Flags:
        """``(B, height, width)``: the cells that hold one of ``tiles``."""
        return regions.members(self.levels, _set(tiles))

    def count(self, tiles: Tiles) -> Ints:
        """``(B,)``: how many cells hold one of ``tiles``."""
        if self._counts is None:
            self._counts = regions.histogram(self.levels, self._kinds)
        if isinstance(tiles, int):
            return self._counts[tiles, :]
        counts: Ints = functools.reduce(np.add, [self._counts[tile] for tile in tiles])
        return counts

    def regions(self, tiles: Tiles) -> Ints:
        """``(B,)``: how many connected groups ``tiles`` form."""
        return regions.count(self.levels, _set(tiles))

    def distance(
        self, start: Tiles, goal: Tiles, through: Tiles, where: Flags | None = None
    ) -> Ints:
        """``(B,)``: the fewest moves from a ``start`` tile to a ``goal`` tile, or -1 with no way.

        Only the cells in between must be of ``through``. Levels outside ``where`` get 0.
        """
        where = np.ones(len(self.levels), bool) if where is None else where
        return paths.distance(self.levels, _set(start), _set(goal), _set(through), where)

    def distances(self, start: Flags, through: Tiles) -> Ints:
        """``(B, height, width)``: each cell's moves from the nearest ``start`` cell, or -1.

        A cell that blocks has the distance that it would have if it alone were open.
        """
        return paths.distances(self.levels, np.ascontiguousarray(start), _set(through))

    def what_if(self, start: Tiles, goal: Tiles, through: Tiles) -> tuple[Ints, Ints, Ints]:
        """``(B, height, width)`` each: a cell's ``distances`` from ``start`` and from ``goal``, and
        the moves between those two if the cell were blocked (if it is open) or opened (if not).
        """
        near, far = (self.distances(self.holds(tiles), through) for tiles in (start, goal))
        return near, far, paths.toggled(self.levels, _set(through), near, far)

    def longest_path(self, through: Tiles) -> tuple[Ints, Ints]:
        """``(B,)`` lengths of the longest shortest path by double sweep, and its ``(B, 2)`` ends.

        The ends are row-major cell numbers, or -1 where no cell is open.
        """
        return paths.longest(self.levels, _set(through))

    def topology(self, tiles: Tiles) -> Ints:
        """``(B, height, width, 5)``: how each cell stands to the regions of ``tiles``.

        The five are: the size of its region if that is not the largest; whether blocking it splits
        its region; its open neighbours; the regions that they belong to; whether one of those is
        the largest.
        """
        return regions.topology(self.levels, _set(tiles))
