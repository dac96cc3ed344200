"""The maps of a batch of levels that several features share, each made when first needed."""

import functools
from collections.abc import Sequence

import attrs
import numpy as np

from rlkernel_pcgrl.arrays import Flags, Floats, Ints, Levels
from rlkernel_pcgrl.grid import Grid
from rlkernel_pcgrl.rules.game import Game, Stats
from rlkernel_pcgrl.rules.items import neighbours


def ratio(part: Ints | Floats, whole: Ints | Floats) -> Floats:
    """Divide, with NaN where ``whole`` is 0."""
    return part / np.where(whole > 0, whole, np.nan)


@attrs.frozen(eq=False, slots=False)
class Cells:
    """Some cells of each level, such as the floor or the monsters."""

    mask: Flags
    """``(B, height, width)``."""
    _grid: Grid
    _passable: Sequence[int]

    @functools.cached_property
    def count(self) -> Ints:
        return np.bincount(self._places[0], minlength=len(self.mask))

    @functools.cached_property
    def centre(self) -> Floats:
        """``(2, B)``: the mean row and column, from the middle of the level."""
        return np.array([self._mean(offsets) for offsets in self._offsets])

    @functools.cached_property
    def variance(self) -> Floats:
        """``(2, B)``: that of the rows, and that of the columns."""
        squares = np.array([self._mean(offsets**2) for offsets in self._offsets])
        return np.maximum(squares - self.centre**2, 0)

    @functools.cached_property
    def walks(self) -> Ints:
        """``(B, height, width)`` steps from the nearest of them with every door open, or -1."""
        return self._grid.distances(self.mask, self._passable)

    def mean(self, values: Ints | Floats | Flags) -> Floats:
        """Return the ``(B,)`` means of a map over these cells."""
        return self._mean(values[self._places])

    def walk_to(self, others: "Cells") -> Floats:
        """Return the ``(B,)`` mean steps from the nearest of these to ``others`` within reach."""
        steps = self.walks[others._places]
        return ratio(others._mean(steps.clip(0)), others._mean(steps >= 0))

    def _mean(self, values: Ints | Floats | Flags) -> Floats:
        return ratio(np.bincount(self._places[0], values, len(self.mask)), self.count)

    @functools.cached_property
    def _places(self) -> tuple[Ints, ...]:
        return np.unravel_index(np.flatnonzero(self.mask), self.mask.shape)

    @functools.cached_property
    def _offsets(self) -> list[Floats]:
        return [self._places[axis] - (self.mask.shape[axis] - 1) / 2 for axis in (1, 2)]


class View:
    """``(B, height, width)`` levels of one game, which need not be playable."""

    def __init__(self, game: Game, levels: Levels) -> None:
        self.game, self.grid = game, game.grid(levels)
        self._of_tiles: dict[tuple[int, ...], Cells] = {}

    def cells(self, tiles: tuple[int, ...]) -> Cells:
        if tiles not in self._of_tiles:
            self._of_tiles[tiles] = self._cells(self.grid.holds(tiles))
        return self._of_tiles[tiles]

    @property
    def floor(self) -> Cells:
        return self.cells(self.game.legend.passable)

    @functools.cached_property
    def stats(self) -> Stats:
        return self.game.stats(self.grid.levels)

    @functools.cached_property
    def exits(self) -> Ints:
        """How many of the four cells beside each cell are passable."""
        return neighbours(self.floor.mask)

    @functools.cached_property
    def paths(self) -> list[Ints]:
        """The row-major cells of each level's main route, which are none if it has no route."""
        way, legend = self.game.main_route, self.game.legend
        paths: list[Ints] = [np.zeros(0, int)] * len(self.grid.levels)
        if way and len(rows := np.flatnonzero(way.complete(legend, self.grid))):
            found = self.game.grid(self.grid.levels[rows]).player.paths(list(way.legs(legend)))
            for row, path in zip(rows, found, strict=True):
                paths[row] = path
        return paths

    @functools.cached_property
    def route(self) -> Cells:
        mask = np.zeros(self.grid.levels.shape, bool)
        for level, path in zip(mask, self.paths, strict=True):
            level.put(path, True)
        return self._cells(mask)

    def _cells(self, mask: Flags) -> Cells:
        return Cells(mask, self.grid, self.game.legend.passable)
