"""A floor's layout: which cells have a room, what joins them, and what each holds."""

import functools
from typing import Any, Self

import attrs
import numpy as np

from rlkernel_pcgrl.arrays import Flags, Floats, Ints, Levels
from rlkernel_pcgrl.dungeon.doorways import EAST, NORTH, SOUTH, WEST
from rlkernel_pcgrl.dungeon.library import Library, cut

WALL, PASSAGE = -2, -1
"""A link is one of these, or the tile of a door."""


@attrs.frozen(slots=False)
class Lattice:
    """A grid's cells, numbered row by row, and the edges between neighbours."""

    rows: int
    columns: int

    @classmethod
    @functools.cache
    def of(cls, level: tuple[int, ...], room: tuple[int, int]) -> Self:
        """Return the lattice of a level of this height and width."""
        cut(np.empty(level, bool), room)
        return cls(level[0] // room[0], level[1] // room[1])

    @property
    def cells(self) -> int:
        return self.rows * self.columns

    @functools.cached_property
    def ends(self) -> Ints:
        """``(edges, 2)`` cells, the western or northern first. Edges that run east come first."""
        cells = np.arange(self.cells).reshape(self.rows, self.columns)
        pairs = (cells[:, :-1], cells[:, 1:]), (cells[:-1], cells[1:])
        return np.concatenate([np.stack(pair, -1).reshape(-1, 2) for pair in pairs])

    @functools.cached_property
    def sides(self) -> Ints:
        """``(edges, 2)``: the side of each end's room that the edge crosses."""
        runs_east = np.arange(len(self.ends)) < self.rows * (self.columns - 1)
        return np.where(runs_east[:, None], (EAST, WEST), (SOUTH, NORTH))

    @functools.cached_property
    def bits(self) -> Floats:
        """``(edges, cells)``: what each edge adds to each cell's set of doorways."""
        bits = np.zeros((len(self.ends), self.cells), np.float32)
        np.put_along_axis(bits, self.ends, 1 << self.sides, 1)
        return bits

    def join(self, rooms: Levels) -> Levels:
        """Put ``(cells, height, width)`` rooms together as a level."""
        _, height, width = rooms.shape
        rows = rooms.reshape(self.rows, self.columns, height, width)
        return rows.swapaxes(1, 2).reshape(self.rows * height, -1)


@attrs.frozen(eq=False, slots=False)
class Layout:
    """One layout, or a batch of them if the arrays have leading axes."""

    lattice: Lattice
    rooms: Flags
    """``(cells,)``: whether each has a room."""
    links: Ints
    """``(edges,)``: ``WALL``, ``PASSAGE`` or a door's tile."""
    items: Ints
    """``(cells, len(library.items))`` counts."""

    @classmethod
    def read(cls, level: Levels, library: Library) -> Self:
        """Return the layout of a level that was made of the library's rooms."""
        lattice, rooms = Lattice.of(level.shape, library.shape), cut(level, library.shape)
        is_open = np.isin(rooms, library.game.legend.passable)
        thresholds = library.doorways.thresholds[lattice.sides]
        crossed = np.all((is_open[lattice.ends] & thresholds).sum((2, 3)), axis=1)
        links = np.where(crossed, PASSAGE, WALL).astype(np.int8)
        doorways = library.doorways.cells[lattice.sides]
        for door in library.doors:
            links[crossed & ((rooms[lattice.ends] == door) & doorways).any((1, 2, 3))] = door
        items = (rooms[..., None] == library.items).sum((1, 2), dtype=np.int16)
        return cls(lattice, is_open.sum((1, 2)) > 0, links, items)

    def __getitem__(self, index: Any) -> Self:
        """Index a batch's leading axes."""
        return type(self)(self.lattice, self.rooms[index], self.links[index], self.items[index])

    @property
    def doorways(self) -> Ints:
        """``(cells,)`` sets of doorways."""
        return np.asarray((self.links != WALL) @ self.lattice.bits, np.int64)


def fill(layout: Layout, library: Library, rng: np.random.Generator) -> Levels:
    """Return a level with this layout. Each room is drawn from those that fit, by frequency."""
    rooms, doorways = np.array([library.rock] * layout.lattice.cells), layout.doorways
    for cell in np.flatnonzero(layout.rooms):
        odds = library.odds(doorways[cell], layout.items[cell].sum())
        room = rng.choice(len(odds), p=odds / odds.sum())
        rooms[cell] = library.opened[room, doorways[cell]]
        sites = library.sites[room, doorways[cell]]
        furnish(rooms[cell], sites, library.marks[room], layout.items[cell], library, rng)
    hang_doors(rooms, layout.lattice, layout.links, library)
    return layout.lattice.join(rooms)


def furnish(
    room: Levels,
    sites: Flags,
    marks: Levels,
    counts: Ints,
    library: Library,
    rng: np.random.Generator,
) -> None:
    """Put items on a room's sites: where the examples have them first, and then at random."""
    if not counts.any():
        return
    free = rng.permutation(np.flatnonzero(sites))
    for kind in np.flatnonzero(counts):
        item = library.items[kind]
        free = free[np.argsort(marks.flat[free] != item, kind="stable")]
        room.flat[free[: counts[kind]]], free = item, free[counts[kind] :]


def hang_doors(rooms: Levels, lattice: Lattice, links: Ints, library: Library) -> None:
    """Put each door across its doorway, on the border of the western or northern room."""
    for edge in np.flatnonzero(links > PASSAGE):
        threshold = library.doorways.thresholds[lattice.sides[edge, 0]]
        rooms[lattice.ends[edge, 0], threshold] = links[edge]
