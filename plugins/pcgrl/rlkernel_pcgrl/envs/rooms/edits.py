"""The kinds of edit. Each changes a batch of drafts in place, at random places.

One that finds no place leaves its draft as it was. One that cuts a floor in two is masked later.
"""

from collections.abc import Callable
from typing import TypeAlias

import attrs
import numpy as np

from rlkernel_pcgrl.arrays import Flags, Ints
from rlkernel_pcgrl.dungeon.layout import PASSAGE, WALL
from rlkernel_pcgrl.dungeon.library import Library
from rlkernel_pcgrl.envs.rooms.drafts import UNDRAWN, Drafts


@attrs.frozen(eq=False)
class Editor:
    library: Library
    adjustable: Flags
    """``(items,)``: those of which a floor may get more or fewer."""
    rng: np.random.Generator

    def add_room(self, drafts: Drafts) -> None:
        self._grow(drafts)

    def remove_room(self, drafts: Drafts) -> None:
        """Remove a dead end, whose items go to the room before it."""
        rows, cells = self._pick(drafts.exits == 1)
        neighbours = self._detach(drafts, rows, cells)
        drafts.items[rows, neighbours] += drafts.items[rows, cells]
        drafts.rooms[rows, cells], drafts.items[rows, cells] = False, 0

    def move_room(self, drafts: Drafts) -> None:
        """Move a dead end, with its items and its door."""
        rows, cells = self._pick(drafts.exits == 1)
        moved = drafts[rows]
        every = np.arange(len(rows))
        links = moved.links.max(1, where=drafts.lattice.bits.T[cells] > 0, initial=WALL)
        self._detach(moved, every, cells)
        moved.rooms[every, cells], moved.items[every, cells] = False, 0
        _, edges, places = self._grow(moved)  # The place that it left is one, so each row has one.
        moved.links[every, edges], moved.items[every, places] = links, drafts.items[rows, cells]
        moved.drawings[every, places] = drafts.drawings[rows, cells]
        drafts[rows] = moved

    def add_passage(self, drafts: Drafts) -> None:
        between_rooms = drafts.rooms[:, drafts.lattice.ends].all(2)
        drafts.links[self._pick(between_rooms & (drafts.links == WALL))] = PASSAGE

    def remove_passage(self, drafts: Drafts) -> None:
        is_inner = (drafts.exits[:, drafts.lattice.ends] > 1).all(2)
        drafts.links[self._pick(is_inner & (drafts.links == PASSAGE))] = WALL

    def move_passage(self, drafts: Drafts) -> None:
        self.add_passage(drafts)
        self.remove_passage(drafts)

    def add_door(self, drafts: Drafts) -> None:
        if doors := self.library.doors:
            rows, edges = self._pick(drafts.links == PASSAGE)
            drafts.links[rows, edges] = self.rng.choice(doors, len(rows))

    def remove_door(self, drafts: Drafts) -> None:
        drafts.links[self._pick(drafts.links > PASSAGE)] = PASSAGE

    def move_door(self, drafts: Drafts) -> None:
        rows, old = self._pick(drafts.links > PASSAGE)
        kept, new = self._pick(drafts.links[rows] == PASSAGE)
        rows, old = rows[kept], old[kept]
        drafts.links[rows, new], drafts.links[rows, old] = drafts.links[rows, old], PASSAGE

    def add_item(self, drafts: Drafts) -> None:
        rows, kinds = self._pick(np.tile(self.adjustable, (len(drafts), 1)))
        drafts.items[rows, self._pick(drafts.rooms[rows])[1], kinds] += 1

    def remove_item(self, drafts: Drafts) -> None:
        rows, kinds = self._pick(drafts.items.any(1) & self.adjustable)
        drafts.items[rows, self._pick(drafts.items[rows, :, kinds] > 0)[1], kinds] -= 1

    def move_items(self, drafts: Drafts) -> None:
        """Move one item to another room, or half of the time all of its kind that are with it."""
        rows, kinds = self._pick(drafts.items.sum(1) > 0)
        _, old = self._pick(drafts.items[rows, :, kinds] > 0)
        counts = np.where(self.rng.random(len(rows)) < 1 / 2, 1, drafts.items[rows, old, kinds])
        drafts.items[rows, old, kinds] -= counts
        drafts.items[rows, self._pick(drafts.rooms[rows])[1], kinds] += counts

    def swap_items(self, drafts: Drafts) -> None:
        """Exchange all that two rooms hold."""
        (rows, one), (_, other) = self._pick(drafts.rooms), self._pick(drafts.rooms)
        items = drafts.items
        items[rows, one], items[rows, other] = items[rows, other], items[rows, one]

    def redraw_room(self, drafts: Drafts) -> None:
        rows, cells = self._pick(drafts.rooms)
        odds = self.library.frequencies * self.library.fits.T[drafts.doorways[rows, cells]]
        drafts.drawings[rows, cells] = (odds / self.rng.exponential(size=odds.shape)).argmax(1)

    def _pick(self, allowed: Flags) -> tuple[Ints, Ints]:
        """Return the rows of an ``(N, n)`` mask that have a place, and a random one in each."""
        if not allowed.size:
            return np.zeros(0, int), np.zeros(0, int)
        rows = np.flatnonzero(allowed.any(1))
        return rows, (self.rng.random(allowed.shape) + allowed).argmax(1)[rows]

    def _grow(self, drafts: Drafts) -> tuple[Ints, Ints, Ints]:
        """Add a room beside another. Return the rows that had space, the edges and the cells."""
        ends = drafts.lattice.ends
        has_room = drafts.rooms[:, ends]
        rows, edges = self._pick(has_room[..., 0] != has_room[..., 1])
        cells = ends[edges, has_room[rows, edges, 0].astype(int)]
        drafts.rooms[rows, cells], drafts.links[rows, edges] = True, PASSAGE
        drafts.drawings[rows, cells] = UNDRAWN
        return rows, edges, cells

    def _detach(self, drafts: Drafts, rows: Ints, cells: Ints) -> Ints:
        """Wall up the one doorway of some dead ends, and return the cells that they led to."""
        lattice = drafts.lattice
        _, edges = self._pick((drafts.links[rows] != WALL) & (lattice.bits.T[cells] > 0))
        drafts.links[rows, edges] = WALL
        neighbours: Ints = lattice.ends[edges].sum(1) - cells
        return neighbours


_Edit: TypeAlias = Callable[[Editor, Drafts], None]
OFFERED: dict[_Edit, int] = {
    Editor.add_room: 2,
    Editor.remove_room: 2,
    Editor.move_room: 6,
    Editor.add_passage: 2,
    Editor.remove_passage: 2,
    Editor.move_passage: 3,
    Editor.add_door: 1,
    Editor.remove_door: 1,
    Editor.move_door: 6,
    Editor.add_item: 3,
    Editor.remove_item: 2,
    Editor.move_items: 10,
    Editor.swap_items: 4,
    Editor.redraw_room: 4,
}
"""How many candidates of each kind a step offers."""
COUNT = sum(OFFERED.values())


def propose(drafts: Drafts, editor: Editor) -> Drafts:
    """Return ``COUNT * B`` edited copies of ``B`` drafts: each one's first, then its second."""
    edited, first = drafts[np.tile(np.arange(len(drafts)), COUNT)], 0
    for edit, count in OFFERED.items():
        edit(editor, edited[first : (first := first + count * len(drafts))])
    return edited
