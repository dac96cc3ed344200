"""The statistic that counts hand-made rooms."""

import functools
from collections.abc import Sequence
from typing import ClassVar, Literal, TypeAlias

import attrs
import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Flags, Ints, Levels, compiled
from rlkernel_pcgrl.grid import Grid
from rlkernel_pcgrl.rules import items
from rlkernel_pcgrl.rules.statistics import Statistic
from rlkernel_pcgrl.rules.stranding import PLAYERS
from rlkernel_pcgrl.rules.tiles import FREE, FREE_SYMBOL, Legend

Flip: TypeAlias = Literal["horizontal", "vertical", "both"]

_AXES: dict[Flip | None, list[tuple[int, ...]]] = {
    None: [()],
    "horizontal": [(), (1,)],
    "vertical": [(), (0,)],
    "both": [(), (0,), (1,), (0, 1)],
}


def _as_pool(drawings: str | Sequence[str]) -> tuple[str, ...]:
    return (drawings,) if isinstance(drawings, str) else tuple(drawings)


@attrs.frozen
class Prefab(Statistic):
    """The number of places that hold one of a pool of drawings, tile for tile.

    A drawing is lines of symbols, in which ``?`` matches any tile. One with an opening does not
    count where it is walled off from the player.
    """

    weight: ClassVar = 5
    drawings: tuple[str, ...] = attrs.field(converter=_as_pool)
    flip: Flip | None = attrs.field(
        default=None, kw_only=True, validator=attrs.validators.in_(list(_AXES))
    )
    """The mirror images that count too."""

    @drawings.validator
    def _check_drawings(self, _field: object, drawings: Sequence[str]) -> None:
        if not drawings or not all("".join(e.split()).strip(FREE_SYMBOL) for e in drawings):
            raise rlkernel.InputError("a prefab needs a drawing, with a tile other than ?")
        if any(len({*map(len, each.split())}) > 1 for each in drawings):
            raise rlkernel.InputError("the rows of a prefab must have one length")

    def variants(self, legend: Legend) -> Sequence[Levels]:
        """Return each drawing as tiles, and each of its mirror images that is allowed."""
        return _variants(self, legend)

    def measure(self, legend: Legend, grid: Grid) -> Ints:
        return self._count(legend, grid.levels, _main_region(legend, grid))

    def copies(self, legend: Legend, sketches: Levels) -> Ints:
        """Count the copies in ``(B, height, width)`` sketches, whether walled off or not."""
        return self._count(legend, np.ascontiguousarray(sketches), np.ones(sketches.shape, bool))

    def _count(self, legend: Legend, levels: Levels, joined: Flags) -> Ints:
        corners = np.zeros(levels.shape, bool)
        for variant in self.variants(legend):
            _mark_copies(levels, variant, _openings(variant, legend), joined, corners)
        copies: Ints = corners.sum((1, 2))
        return copies

    def limits(self, legend: Legend, sketch: Grid) -> tuple[int, int]:
        _, height, width = sketch.levels.shape
        fits = any(len(e) <= height and len(e.T) <= width for e in self.variants(legend))
        return 0, height * width * fits


@functools.cache
def _variants(prefab: Prefab, legend: Legend) -> Sequence[Levels]:
    tiles = {symbol: tile for tile, symbol in enumerate(legend.symbols)} | {FREE_SYMBOL: FREE}
    if unknown := set("".join("".join(prefab.drawings).split())) - tiles.keys():
        raise rlkernel.InputError(f"a prefab holds {min(unknown)!r}, which is no tile's symbol")
    drawn = [[[tiles[symbol] for symbol in row] for row in e.split()] for e in prefab.drawings]
    return [
        np.flip(np.array(e, np.int8), axes).copy() for e in drawn for axes in _AXES[prefab.flip]
    ]


def _openings(drawing: Levels, legend: Legend) -> Flags:
    """Return the passable cells at a drawing's edge, or beside one of its free cells."""
    outside = np.pad(drawing == FREE, 1, constant_values=True)
    openings: Flags = (
        np.isin(drawing, legend.passable) & (items.neighbours(outside) > 0)[1:-1, 1:-1]
    )
    return openings


def _main_region(legend: Legend, grid: Grid) -> Flags:
    """Return the cells that the player is joined to, or else those of the largest region."""
    for player in map(legend.find, PLAYERS):
        if player is not None:
            return grid.distances(grid.holds(player), legend.passable) >= 0
    largest: Flags = grid.connectivity(legend.passable)[0] == 0
    return largest


@compiled
def _mark_copies(
    levels: Levels, drawing: Levels, openings: Flags, joined: Flags, corners: Flags
) -> None:
    """Set the top left cell of each copy of a drawing that has no opening, or a ``joined`` one."""
    (batch, height, width), (rows, columns) = levels.shape, drawing.shape
    is_closed = not openings.any()
    for level, y, x in np.ndindex(batch, max(0, height - rows + 1), max(0, width - columns + 1)):
        counts = is_closed
        for v, u in np.ndindex(rows, columns):
            if drawing[v, u] != FREE and drawing[v, u] != levels[level, y + v, x + u]:
                counts = False
                break
            if openings[v, u] and joined[level, y + v, x + u]:
                counts = True
        corners[level, y, x] |= counts
