"""Flattening what an editor holds in layers into one tile for each cell."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Flags, Ints, Levels
from rlkernel_pcgrl.formats.maps import MAX_SIDE
from rlkernel_pcgrl.rules import items, scene
from rlkernel_pcgrl.rules.artwork import Artwork
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.level import first_few
from rlkernel_pcgrl.rules.tiles import FREE

UNKNOWN = -2
"""In a map being read, a tile that is none of the game's. It does no harm where it is covered."""


class Drawing(NamedTuple):
    """A level as it was read."""

    map: Levels
    clashes: Sequence[str] = ()
    """The cells that hold more than one tile can, in words. ``map`` has only one of their tiles."""
    art: Artwork | None = None
    """The same in the layers of the game's project, if it was drawn in those."""

    def whole(self, name: str) -> Levels:
        """Return the map, or refuse if that would lose a tile."""
        if self.clashes:
            raise rlkernel.InputError(f"{name}: {'; '.join(self.clashes)}; move or remove one")
        return self.map


class Canvas:
    """Terrain covers the terrain below it, but items stay, so that a clash can be named."""

    def __init__(
        self, game: Game, height: int, width: int, origin: tuple[int, int] = (0, 0)
    ) -> None:
        """``origin`` is the top left cell, as the editor counts it."""
        if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE):
            raise rlkernel.InputError(
                f"the map is {width} × {height}; the limit is {MAX_SIDE} a side"
            )
        self._legend, self._overlaps = game.legend, scene.overlaps(game.legend)
        self._origin = origin
        # While the examples are being read, they cannot yet say that a counted tile is terrain.
        is_loading = game.examples and not game.example_levels
        self._items = items.find(game.legend, game.ways, ()) if is_loading else game.items
        self._terrain = np.full((height, width), FREE, np.int8)
        self._blocked = np.zeros((height, width), bool)
        self._painted = np.zeros((height, width), np.int64)
        """The set of the items that are tiles in each cell."""
        self._buried = np.zeros((height, width), np.int64)
        """Those of them that terrain was drawn over."""
        self._objects: dict[tuple[int, int], list[int]] = {}
        self.hidden_fixtures: set[str] = set()

    def is_item(self, tile: int) -> bool:
        return any(part in self._items for part in self._overlaps.get(tile, [tile]))

    def draw(self, cells: Ints, tiles: Ints, *, is_object: bool = False) -> None:
        """Put ``(n,)`` tiles in ``(n, 2)`` cells, which are x and y."""
        for tile in np.unique(tiles).tolist():
            x, y = cells[tiles == tile].T
            for part in self._overlaps.get(tile, [tile]):
                self._put(y, x, part, is_object)

    def _put(self, y: Ints, x: Ints, tile: int, is_object: bool) -> None:
        if tile not in self._items:
            self._terrain[y, x], self._buried[y, x] = tile, self._painted[y, x]
            if tile == UNKNOWN:
                self._painted[y, x] = 0
            elif tile in self._legend.grounds:
                # Ground painted over a tile erases it, and an object of ground opens a box.
                (self._blocked if is_object else self._painted)[y, x] = 0
        elif is_object:
            for cell in zip(y.tolist(), x.tolist(), strict=True):
                self._objects.setdefault(cell, []).append(tile)
        else:
            # Our maps draw an item again above their dual grid, which is only art in that cell.
            is_again = self._buried[y, x] >> tile & 1 == 1
            self._terrain[y[is_again], x[is_again]] = FREE
            self._painted[y, x] |= 1 << tile

    def fill(self, tile: int, where: Flags | bool = True) -> None:
        """Put terrain in each cell that has no tile yet."""
        self._terrain[(self._terrain == FREE) & (self._painted == 0) & where] = tile

    def block(self, cells: Ints) -> None:
        """Make ``(n, 2)`` cells solid, whatever tiles are drawn there, as a collision box does."""
        self._blocked[cells[:, 1], cells[:, 0]] = True

    def flatten(self) -> Drawing:
        level, clashes = self._terrain.copy(), []
        level[self._blocked & ~np.isin(level, self._legend.solid)] = self._legend.wall
        for y, x in sorted({*map(tuple, np.argwhere(self._painted).tolist()), *self._objects}):
            objects, painted = self._objects.get((y, x), []), int(self._painted[y, x])
            # An object may mark a tile of its own kind.
            pile = [item for item in self._items if painted >> item & 1 and item not in objects]
            where = f"at {x + self._origin[0]}, {y + self._origin[1]}"
            level[y, x], clash = self._merge(int(level[y, x]), pile + objects, where)
            clashes += [clash] if clash else []
        return Drawing(level, first_few(clashes))

    def _merge(self, terrain: int, pile: list[int], where: str) -> tuple[int, str | None]:
        """Return the tile of a cell that has items, and what is wrong with it."""
        legend = self._legend
        for both, parts in self._overlaps.items():
            if sorted(parts) == sorted([terrain, *pile]):
                return both, None
            if sorted(parts) == sorted(pile):
                pile = [both]
        top, names = pile[-1], [legend.names[item] for item in pile]
        if len(pile) > 1:
            return top, f"the {' and the '.join(names)} {where} are in one cell"
        if terrain in {FREE, UNKNOWN, *legend.grounds}:
            return top, None
        if terrain in legend.passable:
            self.hidden_fixtures.add(f"the {legend.names[terrain]} behind each {names[0]}")
            return top, None
        # A solid item, such as a door that is only walked up to, may be set in a wall.
        if top in legend.solid and terrain in legend.solid:
            return top, None
        return top, f"the {names[0]} {where} is inside the {legend.names[terrain]}"


def warn_of_losses(file: Path, skipped: set[str], hidden_fixtures: set[str]) -> None:
    """Say what a file holds that its levels do not."""
    for what, lost in [
        ("these name no tile, and were skipped", skipped),
        ("a cell holds one tile, so these were left out", hidden_fixtures),
    ]:
        if lost:
            warnings.warn(f"{file}: {what}: {', '.join(first_few(sorted(lost)))}", stacklevel=1)
