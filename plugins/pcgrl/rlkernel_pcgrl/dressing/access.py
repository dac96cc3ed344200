"""Opening the way to the parts of a new map that a player should reach."""

import numpy as np

from rlkernel_pcgrl.arrays import Flags, Ints
from rlkernel_pcgrl.dressing.quilt import Quilt
from rlkernel_pcgrl.grid.moves import bitmask
from rlkernel_pcgrl.rules.items import neighbours
from rlkernel_pcgrl.rules.tiles import FREE

_ROUNDS, _LONGEST_CUT = 6, 4


def open_up(quilt: Quilt, *, everywhere: bool) -> bool:
    """Bring the front of each prop into reach, or ``everywhere`` that is passable.

    A short way is cut through what blocks it. What lies further off is taken away.
    Return whether that worked.
    """
    stock, legend = quilt.stock, quilt.stock.legend
    for _ in range(_ROUNDS):
        regions, main = stock.regions(quilt.stacks)
        fronts = np.pad(stock.fronts[quilt.stacks], [(1, 0), (0, 0)])[:-1]
        if not (lost := (regions > 0) & ~main & (fronts | everywhere)).any():
            return True
        moves = _moves_from(main, quilt.level != FREE)
        cleared, filled = np.zeros_like(lost), np.zeros_like(lost)
        for region in np.unique(regions[lost]):
            cells = regions == region
            if moves[cells].min() <= _LONGEST_CUT + 1:
                cleared |= _way_back(moves, cells)
            elif everywhere:
                filled |= cells
            else:
                cleared[:-1] |= (cells & fronts)[1:]
        is_free = quilt.level == FREE
        quilt.allowed[cleared & is_free] = bitmask(legend.passable)
        quilt.allowed[filled & is_free] = bitmask(legend.solid)
        quilt.mend()
    return False


def _moves_from(start: Flags, pinned: Flags) -> Ints:
    """Count the moves to each cell through anything that is not pinned, up to the longest cut."""
    moves, reached = np.zeros(start.shape, int), start
    for _ in range(_LONGEST_CUT + 2):
        moves += ~reached
        reached = reached | (neighbours(reached & (start | ~pinned)) > 0)
    return moves


def _way_back(moves: Ints, cells: Flags) -> Flags:
    """Return a shortest way from the nearest of ``cells`` to where ``moves`` are counted from."""
    way, onward = np.zeros_like(cells), cells
    for left in range(moves[cells].min(), 0, -1):
        way.flat[np.flatnonzero(onward & (moves == left))[0]] = True
        onward = neighbours(way) > 0
    return way
