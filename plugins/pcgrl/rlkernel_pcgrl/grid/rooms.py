"""The graph of rooms. Rooms and nodes are numbered from 1, through a whole batch of levels."""

import functools
from typing import Self

import attrs
import numpy as np

from rlkernel_pcgrl.arrays import Flags, Ints, compiled

SIDE = 3
"""In a free-form level a room is at least this wide. What is narrower is a passage."""


@attrs.frozen(eq=False, slots=False)
class RoomGraph:
    """The rooms of ``B`` levels, and how they are joined.

    A node is a passage, or a connected part of a room, so a room that cannot be crossed is two.
    """

    room: Ints
    """``(B, height, width)``: each cell's room, or 0."""
    floor: Flags
    """``(B, height, width)``: the cells that count towards their room's area."""
    is_open: Flags
    edges_per_doorway: int
    """1 where rooms touch, and 2 where a passage lies between them."""

    @classmethod
    def on_grid(cls, is_open: Flags, size: tuple[int, int]) -> Self:
        """Cut levels into rooms of one width and height."""
        batch, height, width = is_open.shape
        rows, columns = np.arange(height) // size[1], np.arange(width) // size[0]
        cell = rows[:, None] * (columns[-1] + 1) + columns + 1
        room = np.add.outer(np.arange(batch) * cell.max(), cell, dtype=np.int32)
        return cls(room, is_open, is_open, 1)

    @classmethod
    def free_form(cls, is_open: Flags, is_wall: Flags) -> Self:
        """Find the rooms between passages. An alcove is in its room, but adds nothing to its area.

        A room is what a square of ``SIDE`` can sweep without touching a wall.
        """
        room = _swept(_components(_centres(is_wall)), is_open)
        floor = is_open & (room > 0)
        node = _components(np.where(room > 0, room, -is_open.astype(np.int32)))
        return cls(_with_alcoves(room, node, _edges(node * is_open)), floor, is_open, 2)

    @functools.cached_property
    def node(self) -> Ints:
        """``(B, height, width)``: each open cell's node, or 0."""
        return _components((self.room + 1) * self.is_open)

    @functools.cached_property
    def edges(self) -> Ints:
        """``(E, 2)``: the pairs of nodes that touch."""
        return _edges(self.node)

    @functools.cached_property
    def areas(self) -> Ints:
        """Each room's number of open cells, by its number."""
        return self.tally(self.floor)

    @functools.cached_property
    def exits(self) -> Ints:
        """Each room's number of doorways, by its number."""
        ends = _lookup(self.node, self.room)[self.edges]
        return np.bincount(ends.ravel(), minlength=len(self.areas))

    def tally(self, cells: Flags) -> Ints:
        """Count the cells of a mask in each room, by its number."""
        return np.bincount(self.room[cells], minlength=self.room.max(initial=0) + 1)

    def spread(self, values: Ints) -> Ints:
        """Return a map of each room's value, with 0 outside the rooms."""
        return np.concatenate([[0], values[1:]])[self.room]

    def count(self, cells: Flags) -> Ints:
        """Return the ``(B,)`` numbers of rooms that have a cell of a mask."""
        return self._per_level(_lookup(self.room, self._level)[1:][self.tally(cells)[1:] > 0])

    def beside(self, cells: Flags) -> Flags:
        """Return a mask with the neighbours of its blocked cells, from which those are reached."""
        if not (blocked := cells & ~self.is_open).any():
            return cells
        wide = np.pad(blocked, ((0, 0), (1, 1), (1, 1)))
        above, below = wide[:, :-2, 1:-1], wide[:, 2:, 1:-1]
        return cells | above | below | wide[:, 1:-1, :-2] | wide[:, 1:-1, 2:]

    def cycle_rank(self, components: Ints) -> Ints:
        """Return the ``(B,)`` numbers of independent loops, given those of open regions."""
        level = _lookup(self.node, self._level)
        return self._per_level(level[self.edges[:, 0]]) - self._per_level(level[1:]) + components

    def depths(self, start: Flags) -> Ints:
        """Return the fewest doorways from a ``start`` cell to each open cell, or -1."""
        hops = _hops(self.edges, self.node[start & self.is_open], self.node.max(initial=0) + 1)
        depths: Ints = np.where(hops < 0, -1, -(-hops // self.edges_per_doorway))[self.node]
        return depths

    @functools.cached_property
    def _level(self) -> Ints:
        batch, height, width = self.room.shape
        return np.arange(batch, dtype=np.int32).repeat(height * width).reshape(self.room.shape)

    def _per_level(self, levels: Ints) -> Ints:
        return np.bincount(levels, minlength=len(self.room))


@compiled
def _lookup(keys: Ints, values: Ints) -> Ints:
    """Return a table from the number in each cell of ``keys`` to that cell of ``values``."""
    table = np.zeros(keys.max() + 1 if keys.size else 1, np.int32)
    flat = values.ravel()
    for cell, key in enumerate(keys.ravel()):
        table[key] = flat[cell]
    return table


@compiled
def _components(labels: Ints) -> Ints:
    """Number the connected sets of cells that have one label, other than 0."""
    batch, height, width = labels.shape
    found = np.zeros(labels.shape, np.int32)
    stack, count = np.empty((height * width, 2), np.int64), 0
    for level, row, column in np.ndindex(batch, height, width):
        label = labels[level, row, column]
        if not label or found[level, row, column]:
            continue
        count, size = count + 1, 1
        stack[0, 0], stack[0, 1], found[level, row, column] = row, column, count
        while size:
            size -= 1
            y, x = stack[size, 0], stack[size, 1]
            for v, u in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
                is_inside = 0 <= v < height and 0 <= u < width
                if is_inside and labels[level, v, u] == label and not found[level, v, u]:
                    stack[size, 0], stack[size, 1], found[level, v, u] = v, u, count
                    size += 1
    return found


def _edges(node: Ints) -> Ints:
    pairs = np.unique(_contacts(node))
    return np.stack([pairs >> 32, pairs & 0xFFFFFFFF], 1)


@compiled
def _contacts(node: Ints) -> Ints:
    """Return each two nodes that touch, packed into one integer, once for each place."""
    pairs, count = np.empty(2 * node.size, np.int64), 0
    for level, y, x in np.ndindex(node.shape):
        here = np.int64(node[level, y, x])
        for other in (node[level, max(y - 1, 0), x], node[level, y, max(x - 1, 0)]):
            if here and other and other != here:
                pairs[count], count = min(here, other) << 32 | max(here, other), count + 1
    return pairs[:count]


def _centres(is_wall: Flags) -> Ints:
    """Mark the cells in the middle of a square of ``SIDE`` that has no wall."""
    across = is_wall[:, :, :-2] | is_wall[:, :, 1:-1] | is_wall[:, :, 2:]
    centres = np.zeros(is_wall.shape, np.int32)
    centres[:, 1:-1, 1:-1] = ~(across[:, :-2] | across[:, 1:-1] | across[:, 2:])
    return centres


@compiled
def _swept(centres: Ints, is_open: Flags) -> Ints:
    """Grow each set of centres into a room. Where two rooms meet, the cells are a passage."""
    grown = np.zeros(centres.shape, np.int32)
    for level, y, x in np.ndindex(centres.shape):
        if centres[level, y, x]:
            for v, u in np.ndindex(SIDE, SIDE):
                grown[level, y + v - 1, x + u - 1] = centres[level, y, x]
    room, areas = grown.copy(), np.zeros(centres.size + 1, np.int32)
    has_middle = np.zeros(len(areas), np.bool_)
    for level, y, x in np.ndindex(centres.shape):
        here = grown[level, y, x]
        areas[here] += is_open[level, y, x]
        has_middle[centres[level, y, x]] |= is_open[level, y, x]
        for v, u in ((max(y - 1, 0), x), (y, max(x - 1, 0))):
            if here and grown[level, v, u] and grown[level, v, u] != here:
                room[level, y, x] = 0
    for level, y, x in np.ndindex(centres.shape):
        # A lake that a passage runs beside is no room.
        here = room[level, y, x]
        room[level, y, x] *= has_middle[here] or areas[here] >= SIDE * SIDE
    return room


def _with_alcoves(room: Ints, node: Ints, edges: Ints) -> Ints:
    """Add to each room the passages that lead to no other."""
    room_of = _lookup(node, room)
    ends, others = edges.ravel(), room_of[edges[:, ::-1]].ravel()
    first, last = np.full_like(room_of, room.size), np.zeros_like(room_of)
    np.minimum.at(first, ends, others)
    np.maximum.at(last, ends, others)
    joined: Ints = np.where((room_of == 0) & (first == last), last, room_of)[node]
    return joined


@compiled
def _hops(edges: Ints, starts: Ints, nodes: int) -> Ints:
    """Return the fewest edges from one of ``starts`` to each node, or -1."""
    hops = np.full(nodes, -1, np.int32)
    for start in starts:
        hops[start] = 0
    depth, has_grown = 0, True
    while has_grown:
        has_grown = False
        for edge in range(len(edges)):
            for side in range(2):
                if hops[edges[edge, side]] == depth and hops[edges[edge, 1 - side]] < 0:
                    hops[edges[edge, 1 - side]], has_grown = depth + 1, True
        depth += 1
    return hops
