"""Turning drafts into levels, one room at a time, around what a sketch pins."""

import numpy as np

from rlkernel_pcgrl.arrays import Flags, Levels
from rlkernel_pcgrl.dungeon.layout import PASSAGE, furnish, hang_doors
from rlkernel_pcgrl.dungeon.library import Library, cut
from rlkernel_pcgrl.envs.rooms.drafts import UNDRAWN, UNPINNED, Drafts, Pins
from rlkernel_pcgrl.rules.tiles import FREE


def paint(
    level: Levels,
    cells: Flags,
    draft: Drafts,
    sketch: Levels,
    pins: Pins,
    library: Library,
    rng: np.random.Generator,
) -> Levels:
    """Return a level with some cells painted anew from one draft, whose ``drawings`` it updates.

    A room keeps its drawing while that suits its doorways, its items and its pins.
    """
    rooms, pinned = cut(level, library.shape).copy(), cut(sketch, library.shape)
    rooms[cells], doorways = library.rock, draft.doorways
    for cell in np.flatnonzero(cells & draft.rooms):
        own, counts, is_free = (
            doorways[cell],
            draft.items[cell] - pins.items[cell],
            pinned[cell] < 0,
        )
        odds = library.odds(own, counts.sum())
        if not is_free.all():
            odds *= _nearest(pinned[cell], own, odds > 0, library)
        if (room := draft.drawings[cell]) == UNDRAWN or not odds[room]:
            room = draft.drawings[cell] = (odds / rng.exponential(size=len(odds))).argmax()
        rooms[cell], sites = library.opened[room, own], library.sites[room, own] & is_free
        furnish(rooms[cell], sites, library.marks[room], counts, library, rng)
    hang_doors(
        rooms, draft.lattice, np.where(pins.links == UNPINNED, draft.links, PASSAGE), library
    )
    return np.where(sketch == FREE, draft.lattice.join(rooms), sketch)


def _nearest(pinned: Levels, doorways: int, allowed: Flags, library: Library) -> Flags:
    """Return those of the allowed rooms that differ least from a room's pins."""
    is_item = np.isin(pinned, library.game.items)
    differs = np.where(
        is_item, ~library.regions[:, doorways], library.opened[:, doorways] != pinned
    )
    misses = (differs & (pinned != FREE)).sum((1, 2))
    nearest: Flags = misses == misses[allowed].min()
    return nearest
