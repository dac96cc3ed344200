"""Layouts as they are edited, and what sketches pin of them."""

from typing import Any, Self

import attrs
import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Flags, Ints, Levels
from rlkernel_pcgrl.dungeon.layout import PASSAGE, WALL, Lattice, Layout
from rlkernel_pcgrl.dungeon.library import Library, cut
from rlkernel_pcgrl.rules.tiles import FREE

UNDRAWN = -1
UNPINNED = WALL - 1


@attrs.frozen(eq=False, slots=False)
class Drafts(Layout):
    """A batch of layouts, with the library's room that each cell has."""

    drawings: Ints
    """``(N, cells)`` rooms of the library. ``UNDRAWN`` leaves the choice to chance."""

    def __getitem__(self, index: Any) -> Self:
        """Return some of the drafts. A slice gives a view, which edits them in place."""
        arrays = self.rooms, self.links, self.items, self.drawings
        return type(self)(self.lattice, *(each[index] for each in arrays))

    def __setitem__(self, index: Any, others: Self) -> None:
        self.rooms[index], self.links[index] = others.rooms, others.links
        self.items[index], self.drawings[index] = others.items, others.drawings

    def __len__(self) -> int:
        return len(self.rooms)

    @property
    def exits(self) -> Ints:
        """``(N, cells)`` counts of doorways."""
        return np.asarray(np.bitwise_count(self.doorways), np.int64)


@attrs.frozen(eq=False)
class Pins:
    """What ``B`` sketches leave no choice in."""

    needed: Flags
    """``(B, cells)``: a tile that is pinned there can only be in a room."""
    barred: Flags
    """``(B, cells)``: most of the cell is pinned, and all of that is solid."""
    links: Ints
    """``(B, edges)`` links, or ``UNPINNED``."""
    items: Ints
    """``(B, cells, items)`` counts."""
    space: Ints
    """``(B, cells)``: the free cells inside each room's walls."""

    @classmethod
    def read(cls, sketches: Levels, library: Library) -> Self:
        lattice, legend = Lattice.of(sketches.shape[1:], library.shape), library.game.legend
        rooms = np.array([cut(each, library.shape) for each in sketches])
        is_free, is_open = rooms == FREE, np.isin(rooms, legend.passable)
        needed, inside = is_open.sum((2, 3)) > 0, library.regions.any((0, 1))
        space = (is_free & inside).sum((2, 3))
        links = np.full((len(sketches), len(lattice.ends)), UNPINNED, np.int8)
        if not is_free.all():
            doorways = library.doorways.cells[lattice.sides]
            kinds = [(~is_free, WALL), (is_open, PASSAGE)]
            for cells, link in [*kinds, *((rooms == door, door) for door in library.doors)]:
                links[(cells[:, lattice.ends] & doorways).any((2, 3, 4))] = link
            needed |= (links >= PASSAGE) @ lattice.bits > 0
        barred = ~needed & (2 * space < inside.sum())
        items = np.zeros((*needed.shape, len(library.items)), np.int16)
        for kind, item in enumerate(library.items):
            items[..., kind] = (rooms == item).sum((2, 3))
        if barred.all(1).any():
            raise rlkernel.InputError("that is impossible: the sketch leaves no space for a room")
        return cls(needed, barred, links, items, space)

    def __getitem__(self, index: Any) -> Self:
        return type(self)(*(each[index] for each in attrs.astuple(self, recurse=False)))

    def allow(self, drafts: Drafts, library: Library) -> Flags:
        """Return which of ``B`` drafts keep their pins, and have sites for their items."""
        free = drafts.items - self.items
        sites = np.minimum(library.most_items[drafts.doorways], self.space)
        in_cells = np.where(drafts.rooms, ~self.barred, ~self.needed) & (free.sum(2) <= sites)
        in_edges = (self.links == UNPINNED) | (self.links == drafts.links)
        allowed: Flags = in_cells.all(1) & in_edges.all(1) & (free >= 0).all((1, 2))
        return allowed
