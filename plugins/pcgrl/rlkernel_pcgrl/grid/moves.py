"""Compiled shortest paths under a game's own movement: locks and keys, gravity and jumps.

A set of tiles is an integer, one bit each. A search's state is a cell, the keys that are held and
the waypoints that have been passed, numbered ``(passed * key_sets + held) * cells + cell``.
"""

import heapq
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from rlkernel_pcgrl.arrays import Flags, Ints, Levels, compiled, inlined

_UNREACHED = 1 << 30
_STEP = -1
"""In place of a row of ``Physics.arcs``, for a move that is no jump."""
_EDGE = -1
"""In place of a tile, for what is below the bottom row."""


class Footing(NamedTuple):
    """What holds a player up. It has no arrays, whose reference counts would slow each move."""

    gravity: bool
    pit: bool
    solid: int
    climbable: int
    hangable: int


class Physics(NamedTuple):
    footing: Footing
    arcs: Ints
    """``(n, 4)``: every jump's cells, as a prefix tree in pre-order. A row is the offset in rows
    and columns from the take-off, the moves made so far, and the row that follows its subtree."""
    key_bits: Ints
    """``(tiles,)``: the bit that reaching each tile adds to the keys that are held."""
    locked: Ints
    """``(key_sets,)``: the doors that stay shut, for each set of keys."""


def bitmask(tiles: Iterable[int]) -> int:
    return sum({1 << tile for tile in tiles})


@compiled
def _support(here: int, below: int, solid: int, footing: Footing) -> tuple[bool, bool]:
    """Return whether a player is held, and can jump, in a tile and above another or ``_EDGE``."""
    if below == _EDGE:
        stands = not footing.pit
    else:
        atop_ladder = footing.climbable >> below & ~(footing.climbable >> here)
        stands = bool((solid >> below | atop_ladder) & 1)
    return stands or bool((footing.climbable | footing.hangable) >> here & 1), stands


@inlined
def _moves(
    level: Levels, cell: int, footing: Footing, arcs: Ints, through: int, shut: int, out: Ints
) -> int:
    """Write the cell and arc of each move from ``cell`` into ``out``, and return their number.

    A move may end on any tile. The caller decides which can be entered.
    """
    height, width = level.shape
    y = np.int64(np.uint32(cell) // np.uint32(width)).item()
    x, is_open = cell - y * width, through & ~shut
    sideways, stands, climbs = True, False, True
    if footing.gravity:
        below = level[y + 1, x] if y + 1 < height else _EDGE
        sideways, stands = _support(level[y, x], below, footing.solid & ~is_open | shut, footing)
        climbs = bool(footing.climbable >> level[y, x] & 1)
    count = 0
    for step, possible in (
        (width, y + 1 < height),
        (-1, sideways and x > 0),
        (1, sideways and x + 1 < width),
        (-width, climbs and y > 0),
    ):
        out[count, 0], out[count, 1] = cell + step, _STEP
        count += possible
    arc = 0
    while stands and arc < len(arcs):
        row, column = y + arcs[arc, 0], x + arcs[arc, 1]
        inside = row >= 0 and 0 <= column < width
        out[count, 0], out[count, 1] = row * width + column, arc
        count += inside
        arc = arc + 1 if inside and is_open >> level[row, column] & 1 else arcs[arc, 3]
    return count


@compiled
def _scratch(cells: int, stages: int, physics: Physics) -> tuple[Ints, Ints, Ints]:
    states = stages * len(physics.locked) * cells
    moves = np.empty((len(physics.arcs) + 5, 2), np.int64)
    return np.empty(states, np.int32), np.empty((states, 2), np.int32), moves


@compiled
def _dijkstra(
    level: Levels,
    physics: Physics,
    stops: Ints,
    through: Ints,
    dead_ends: int,
    count_jumps: bool,
    scratch: tuple[Ints, Ints, Ints],
) -> int:
    """Search through ``stops`` in order, and return the state in which the last is reached, or -1.

    ``through`` has the tiles that each leg may cross, and ``dead_ends`` can only be entered. It
    leaves each state's cost, and the state and arc that led to it, in ``scratch``.
    """
    costs, parents, moves = scratch
    footing, arcs, key_bits, locked = physics
    tiles, key_sets, cells = level.ravel(), len(locked), level.size
    keys = int(np.log2(key_sets))
    costs[:] = _UNREACHED
    queue = [
        key_bits[tile] * cells + cell for cell, tile in enumerate(tiles) if stops[0] >> tile & 1
    ]
    heapq.heapify(queue)
    for state in queue:
        costs[state], parents[state, 0] = 0, -1
    head = 0  # Without jumps all moves cost alike, so the queue is first in, first out.
    while head < len(queue):
        if len(arcs):
            entry = heapq.heappop(queue)
        else:
            entry, head = queue[head], head + 1
        cost, state = entry >> 32, entry & 0xFFFFFFFF
        if cost > costs[state]:
            continue
        layer = np.int64(np.uint32(state) // np.uint32(cells))
        cell, leg, held = state - layer * cells, layer >> keys, layer & key_sets - 1
        if leg == len(through):
            return int(state)
        if not (through[leg] | stops[leg]) >> tiles[cell] & 1:
            continue
        enterable = (through[leg] | stops[leg + 1] | dead_ends) & ~locked[held]
        for move in range(_moves(level, cell, footing, arcs, through[leg], locked[held], moves)):
            there, arc = moves[move, 0], moves[move, 1]
            tile = tiles[there]
            if not enterable >> tile & 1:
                continue
            if count_jumps:
                further = cost + (arc != _STEP)
            else:
                further = cost + (1 if arc == _STEP else arcs[arc, 2])
            passed = leg + (stops[leg + 1] >> tile & 1)
            after = (passed * key_sets + (held | key_bits[tile])) * cells + there
            if further < costs[after]:
                costs[after], parents[after, 0], parents[after, 1] = further, state, arc
                if len(arcs):
                    heapq.heappush(queue, further << 32 | after)
                else:
                    queue.append(further << 32 | after)
    return -1


@compiled
def lengths(
    levels: Levels, physics: Physics, stops: Ints, through: Ints, count_jumps: bool, where: Flags
) -> Ints:
    """Return the ``(B,)`` fewest moves, or jumps, through ``stops``; -1 with no way."""
    found = np.full(len(levels), -1, np.int32)
    scratch = _scratch(levels.shape[1] * levels.shape[2], len(stops), physics)
    for row in np.flatnonzero(where):
        end = _dijkstra(levels[row], physics, stops, through, 0, count_jumps, scratch)
        if end >= 0:
            found[row] = scratch[0][end]
    return found


@compiled
def path(level: Levels, physics: Physics, stops: Ints, through: Ints) -> Ints:
    """Return the row-major cells of a shortest way through ``stops``, or none."""
    scratch = _scratch(level.size, len(stops), physics)
    costs, parents, _ = scratch
    state = _dijkstra(level, physics, stops, through, 0, False, scratch)
    cells = np.empty(costs[state] + 1 if state >= 0 else 0, np.int64)
    while state >= 0:
        cells[costs[state]] = state % level.size
        state, arc = parents[state, 0], parents[state, 1]
        if state >= 0 and arc != _STEP:
            for before in range(arc):
                down, across, made, after = physics.arcs[before]
                if after > arc:  # It is an ancestor of this arc.
                    cells[costs[state] + made] = state % level.size + down * level.shape[1] + across
    return cells


@compiled
def _flood(
    level: Levels,
    physics: Physics,
    start: int,
    through: int,
    ends: int,
    scratch: tuple[Ints, Ints, Ints],
) -> Ints:
    """Return the ``(key_sets, cells)`` cost of every state that can be reached."""
    _dijkstra(level, physics, np.array([start, 0]), np.array([through]), ends, False, scratch)
    return scratch[0].reshape(-1, level.size)


@compiled
def distances(levels: Levels, physics: Physics, start: int, through: int, ends: int) -> Ints:
    """Return ``(B, height, width)`` fewest moves from a ``start`` tile, or -1.

    Tiles of ``ends`` can be reached though they cannot be crossed.
    """
    out = np.full((len(levels), levels.shape[1] * levels.shape[2]), -1, np.int32)
    scratch = _scratch(out.shape[1], 1, physics)
    for row, level in enumerate(levels):
        for costs in _flood(level, physics, start, through, ends, scratch):
            for cell, cost in enumerate(costs):
                if cost < _UNREACHED and not 0 <= out[row, cell] <= cost:
                    out[row, cell] = cost
    return out.reshape(levels.shape)


@compiled
def _survivable(level: Levels, physics: Physics, start: int, through: int) -> Flags:
    """Return the ``(key_sets, cells)`` states in which a player is held, or falls until held."""
    footing, _, key_bits, locked = physics
    tiles, width = level.ravel(), level.shape[1]
    safe = np.zeros((len(locked), len(tiles)), np.bool_)
    for cell in range(len(tiles) - 1, -1, -1):
        here = int(tiles[cell])
        below = int(tiles[cell + width]) if cell + width < len(tiles) else _EDGE
        for held in range(len(locked) if (through | start) >> here & 1 else 0):
            is_open = through & ~locked[held]
            solid = footing.solid & ~is_open | locked[held]
            if not footing.gravity or _support(here, below, solid, footing)[0]:
                safe[held, cell] = True
            elif below != _EDGE and is_open >> below & 1:
                safe[held, cell] = safe[held | key_bits[below], cell + width]
    return safe


@compiled
def _touched(level: Levels, physics: Physics, through: int, reached: Flags, safe: Flags) -> Flags:
    """Return the cells that a player passes in a jump, or runs into, and survives.

    ``reached`` and ``safe`` are ``(key_sets, cells)`` states.
    """
    footing, arcs, key_bits, locked = physics
    tiles, moves = level.ravel(), np.empty((len(arcs) + 5, 2), np.int64)
    touched, trail = np.zeros(len(tiles), np.bool_), np.empty(len(arcs) + 2, np.int64)
    for state in range(reached.size):
        held, cell = divmod(state, len(tiles))
        if not (reached[held, cell] and safe[held, cell]):
            continue
        trail[0] = cell
        for move in range(_moves(level, cell, footing, arcs, through, locked[held], moves)):
            there, arc = moves[move, 0], moves[move, 1]
            tile, made = tiles[there], 1 if arc == _STEP else arcs[arc, 2]
            trail[made] = there  # Arcs come in pre-order, so the cells before it are its jump's.
            if locked[held] >> tile & 1:
                continue
            end = there if through >> tile & 1 else trail[made - 1]
            if safe[held | key_bits[tiles[end]], end]:
                for each in range(made + 1):
                    touched[trail[each]] = True
    return touched


@compiled
def out_of_reach(levels: Levels, physics: Physics, start: int, through: int, wanted: int) -> Flags:
    """Return the ``(B, height, width)`` cells of ``wanted`` that no player reaches and survives."""
    out = np.zeros((len(levels), levels.shape[1] * levels.shape[2]), np.bool_)
    scratch = _scratch(out.shape[1], 1, physics)
    for row, level in enumerate(levels):
        reached = _flood(level, physics, start, through, wanted, scratch) < _UNREACHED
        safe, is_doubtful = _survivable(level, physics, start, through), False
        for cell, tile in enumerate(level.ravel()):
            if wanted >> tile & 1:
                is_reached = is_safe = False
                for held in range(len(reached)):
                    is_reached |= reached[held, cell]
                    is_safe |= reached[held, cell] and safe[held, cell]
                out[row, cell] = not is_safe
                is_doubtful |= is_reached and not is_safe
        if is_doubtful:
            for cell, touched in enumerate(_touched(level, physics, through, reached, safe)):
                out[row, cell] &= not touched
    return out.reshape(levels.shape)


@compiled
def standing(levels: Levels, physics: Physics, through: int) -> Flags:
    """Return the ``(B, height, width)`` open cells in which a player can stay."""
    out, footing = np.empty(levels.shape, np.bool_), physics.footing
    for row, y, x in np.ndindex(levels.shape):
        here = int(levels[row, y, x])
        below = int(levels[row, y + 1, x]) if y + 1 < levels.shape[1] else _EDGE
        is_held = not footing.gravity or _support(here, below, footing.solid, footing)[0]
        out[row, y, x] = is_held and through >> here & 1
    return out


@compiled
def _doomed(level: Levels, physics: Physics, end: int, through: int, states: Flags) -> Flags:
    """Return which of the ``(key_sets, cells)`` ``states`` have no way to an ``end`` tile."""
    footing, arcs, key_bits, locked = physics
    tiles, moves = level.ravel(), np.empty((len(arcs) + 5, 2), np.int64)
    # The moves into each state, as linked lists: where each comes from, and the next in its list.
    heads, links = np.full(states.size, -1), [(0, 0) for _ in range(0)]
    doomed, saved = states.ravel().copy(), [0 for _ in range(0)]
    for state in range(len(doomed)):
        if not doomed[state]:
            continue
        held, cell = divmod(state, len(tiles))
        enterable = (through | end) & ~locked[held]
        finishes = end >> tiles[cell] & 1
        for move in range(_moves(level, cell, footing, arcs, through, locked[held], moves)):
            tile = tiles[moves[move, 0]]
            if enterable >> tile & 1:
                finishes |= end >> tile & 1
                after = (held | key_bits[tile]) * len(tiles) + moves[move, 0]
                links.append((state, heads[after]))
                heads[after] = len(links) - 1
        if finishes:
            doomed[state] = False
            saved.append(state)
    while saved:
        link = heads[saved.pop()]
        while link >= 0:
            state, link = links[link]
            if doomed[state]:
                doomed[state] = False
                saved.append(state)
    return doomed.reshape(states.shape)


@compiled
def traps(levels: Levels, physics: Physics, start: int, end: int, through: int) -> Flags:
    """Return the ``(B, height, width)`` cells that can be reached, with no way on to ``end``."""
    out = np.zeros((len(levels), levels.shape[1] * levels.shape[2]), np.bool_)
    scratch = _scratch(out.shape[1], 1, physics)
    before_end = through & ~end | start
    for row, level in enumerate(levels):
        reached = _flood(level, physics, start, before_end, 0, scratch) < _UNREACHED
        for doomed in _doomed(level, physics, end, before_end, reached):
            for cell in np.flatnonzero(doomed):
                out[row, cell] = True
    return out.reshape(levels.shape)


@compiled
def leads_to(levels: Levels, physics: Physics, end: int, through: int) -> Flags:
    """Return the ``(B, height, width)`` cells with a way to ``end``, for one who has every key."""
    out = np.zeros((len(levels), levels.shape[1] * levels.shape[2]), np.bool_)
    states = np.zeros((len(physics.locked), out.shape[1]), np.bool_)
    for row, level in enumerate(levels):
        for cell, tile in enumerate(level.ravel()):
            states[-1, cell] = through >> tile & 1
        for cell, doomed in enumerate(_doomed(level, physics, end, through, states)[-1]):
            out[row, cell] = states[-1, cell] and not doomed
    return out.reshape(levels.shape)
