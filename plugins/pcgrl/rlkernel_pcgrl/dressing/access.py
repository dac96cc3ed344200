"""Opening the way to the parts of a new map that a player should reach."""

import numpy as np
import scipy

from rlkernel_pcgrl.arrays import Flags, Ints
from rlkernel_pcgrl.dressing.quilt import Quilt
from rlkernel_pcgrl.grid.moves import bitmask
from rlkernel_pcgrl.rules.tiles import FREE

_ROUNDS, _LONGEST_CUT = 6, 9
_LEEWAY = 0.9
"""The largest region's share of the ground may be this much of the least that an example's has."""


def open_up(quilt: Quilt, *, everywhere: bool) -> bool:
    """Bring the fronts of props and most of the ground into reach, or ``everywhere``.

    A way is cut through what blocks it. What lies too far off for that is taken away.
    Return whether that worked.
    """
    stock, legend, is_free = quilt.stock, quilt.stock.legend, quilt.level == FREE
    for _ in range(_ROUNDS):
        regions, main = stock.regions(quilt.stacks)
        apart = (regions > 0) & ~main
        fronts = np.pad(stock.fronts[quilt.stacks], [(1, 0), (0, 0)])[:-1]
        lost = apart & (fronts | stock.landings[quilt.stacks] | everywhere)
        if main.sum() < _LEEWAY * stock.least_reach * np.count_nonzero(regions):
            lost |= regions == np.bincount(regions[apart]).argmax()
        if not lost.any():
            return True
        moves = _moves_from(main, is_free)
        cleared, filled = np.zeros_like(lost), np.zeros_like(lost)
        for region in np.unique(regions[lost]):
            cells = regions == region
            if moves[cells].min() <= _LONGEST_CUT:
                cleared |= _way_back(moves, cells)
            elif (cells & fronts).any() and not everywhere:
                cleared[:-1] |= (cells & fronts)[1:]
            else:
                filled |= cells & lost
        quilt.allowed[cleared & is_free] = bitmask(legend.passable)
        quilt.allowed[filled & is_free] = bitmask(legend.solid)
        quilt.mend()
    return False


def _moves_from(start: Flags, is_free: Flags) -> Ints:
    """Count the moves to each cell through those that are free, up to one past the longest cut."""
    moves, reached = np.zeros(start.shape, int), start
    for _ in range(_LONGEST_CUT + 1):
        moves += ~reached
        reached = reached | scipy.ndimage.binary_dilation(reached & (start | is_free))
    return moves


def _way_back(moves: Ints, cells: Flags) -> Flags:
    """Return a shortest way from the nearest of ``cells`` to where ``moves`` are counted from."""
    way, onward = np.zeros_like(cells), cells
    for left in range(moves[cells].min(), 0, -1):
        way.flat[np.flatnonzero(onward & (moves == left))[0]] = True
        onward = scipy.ndimage.binary_dilation(way)
    return way
