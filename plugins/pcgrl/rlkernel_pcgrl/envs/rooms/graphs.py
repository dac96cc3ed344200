"""Compiled searches of a batch of layouts, in which a room is one node."""

import numpy as np

from rlkernel_pcgrl.arrays import Flags, Ints, compiled
from rlkernel_pcgrl.dungeon.layout import PASSAGE, WALL

FAR = 1 << 14
"""The depth of a room that cannot be reached."""
_MOST_DOORS = 10
"""The search of keys has a state for each set of open doors. It takes further doors as open."""


@compiled
def depths(ends: Ints, is_open: Flags, start: Flags) -> Ints:
    """Return the ``(N, cells)`` fewest of the ``(N, edges)`` open edges from a ``start`` cell."""
    found = np.empty(start.shape, np.int64)
    for row in range(len(start)):
        _relax(ends, is_open[row], start[row], found[row])
    return found


@compiled
def locked_out(ends: Ints, links: Ints, start: Flags, keys: Ints, locks: Ints) -> Flags:
    """Return the ``(N, cells)`` cells that some order of opening doors leaves out of reach.

    ``keys`` is ``(N, cells, items)``. ``locks`` is ``(tiles, 2)``: for each door, the item that
    opens it, and 1 if that is used up.
    """
    lost = np.zeros(start.shape, np.bool_)
    for row in range(len(start)):
        _try_every_order(ends, links[row], start[row], keys[row], locks, lost[row])
    return lost


@compiled
def _try_every_order(
    ends: Ints, links: Ints, start: Flags, keys: Ints, locks: Ints, lost: Flags
) -> None:
    doors = [edge for edge in range(len(links)) if links[edge] > PASSAGE][:_MOST_DOORS]
    is_open, depth = links != WALL, np.empty(len(start), np.int64)
    is_state = np.zeros(1 << len(doors), np.bool_)
    is_state[0] = True
    for opened in range(len(is_state)):
        if not is_state[opened]:
            continue
        held = np.zeros(keys.shape[1], np.int64)
        for bit, edge in enumerate(doors):
            is_open[edge] = opened >> bit & 1
            held[locks[links[edge], 0]] -= is_open[edge] * locks[links[edge], 1]
        _relax(ends, is_open, start, depth)
        for cell, item in np.ndindex(keys.shape):
            held[item] += keys[cell, item] * (depth[cell] < FAR)
        is_stuck = True
        for bit, edge in enumerate(doors):
            is_near = min(depth[ends[edge, 0]], depth[ends[edge, 1]]) < FAR
            if is_near and not is_open[edge] and held[locks[links[edge], 0]] > 0:
                is_state[opened | 1 << bit], is_stuck = True, False
        for cell in range(len(start)):
            lost[cell] |= is_stuck and depth[cell] == FAR


@compiled
def _relax(ends: Ints, is_open: Flags, start: Flags, depth: Ints) -> None:
    """Fill ``depth`` by Bellman and Ford's method, which on so few nodes needs no queue."""
    for cell in range(len(start)):
        depth[cell] = 0 if start[cell] else FAR
    changed = True
    while changed:
        changed = False
        for edge in range(len(ends)):
            one, other = ends[edge, 0], ends[edge, 1]
            if is_open[edge] and abs(depth[one] - depth[other]) > 1:
                nearer = min(depth[one], depth[other])
                depth[one if depth[one] > nearer else other], changed = nearer + 1, True
