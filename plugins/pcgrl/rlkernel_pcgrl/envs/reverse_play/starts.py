"""Choosing where the crates and the player start in a room, by playing it backwards."""

import numpy as np

from rlkernel_pcgrl.arrays import Flags, Floats, Ints, compiled
from rlkernel_pcgrl.games.sokoban.positions import (
    CHANGES,
    PUSHES,
    Graph,
    allocate,
    can_walk_to,
    count,
    search,
)
from rlkernel_pcgrl.games.sokoban.pushes import best_solution, stack
from rlkernel_pcgrl.games.sokoban.solver import CRATE, PLAYER, TARGET, UNSOLVABLE, WALL, flatten

GOALS = ("pushes", "crate-changes", "on-target", "openings")
"""The statistics that a position settles, in the order of ``populate``'s bounds and weights."""
_SPREAD_WEIGHT = 0.2
"""The bonus of a position for each row and column that its crates and targets span."""


@compiled
def populate(
    rooms: Ints, pinned: Flags, bounds: Ints, weights: Floats, budget: int, rng: np.random.Generator
) -> tuple[Ints, Ints, Ints, Ints]:
    """Give each of ``(B, height, width)`` rooms the start that is nearest to its goals.

    ``bounds`` is ``(B, 2, GOALS)``. No ``pinned`` floor gets a crate or the player. Returns the
    boards, and then what ``pushes.solve`` would for them.
    """
    batch, height, width = rooms.shape
    stride, size = width + 1, (height + 2) * (width + 1) + 2
    cells, reserved = np.full(size, WALL, np.int8), np.zeros(size, np.int8)
    boards, graph = rooms.copy(), allocate(rooms, budget)
    lengths, searched = np.full(batch, UNSOLVABLE, np.int32), np.zeros(batch, np.int32)
    solutions: list[Ints] = [np.empty(0, np.int8) for _ in range(batch)]
    for room in range(batch):
        flatten(rooms[room], cells)
        for y in range(height):
            for x in range(width):
                reserved[(y + 1) * stride + x + 1] = pinned[room, y, x] and not rooms[room, y, x]
        _, found, _ = search(cells, stride, cells != WALL, graph)
        searched[room] = found
        position = _best_position(cells, reserved, stride, graph, found, bounds[room], weights)
        if position < 0:
            continue
        for crate in range(count(cells, TARGET)):
            cells[graph.crates[position, crate]] |= CRATE
        player = _draw_player(cells, reserved, stride, graph, position, rng)
        if player:
            cells[player] |= PLAYER
            solutions[room] = best_solution(cells, stride, graph, position)
            lengths[room] = len(solutions[room])
        for y in range(height):
            for x in range(width):
                boards[room, y, x] = cells[(y + 1) * stride + x + 1]
    return boards, lengths, searched, stack(solutions)


@compiled
def _best_position(
    cells: Ints,
    reserved: Ints,
    stride: int,
    graph: Graph,
    found: int,
    bounds: Ints,
    weights: Floats,
) -> int:
    """Return the position with the least weighted gaps, or -1. Crates far apart break near ties."""
    positions, crates, many = graph.positions, graph.crates, count(cells, TARGET)

    def penalty(goal: int, value: int) -> float:
        gap: int = max(bounds[0, goal] - value, value - bounds[1, goal], 0)
        return float(weights[goal] * gap)

    best, least = -1, np.inf
    for position in range(found - 1, -1, -1):
        cost = penalty(0, positions[position, PUSHES]) + penalty(1, positions[position, CHANGES])
        if cost - _SPREAD_WEIGHT * (stride + len(cells) // stride) > least:
            continue
        covered, top, left, bottom, right = 0, len(cells), stride, 0, 0
        for crate in range(many):
            cost += np.inf if reserved[crates[position, crate]] else 0
            covered += cells[crates[position, crate]] & TARGET != 0
            for cell in (crates[position, crate], crates[0, crate]):
                y, x = divmod(cell - 1, stride)
                top, left, bottom, right = min(top, y), min(left, x), max(bottom, y), max(right, x)
        cost += penalty(2, covered) - _SPREAD_WEIGHT * (bottom - top + right - left)
        if cost < least:
            cost += penalty(3, _openings(cells, stride, graph, position, many))
        if cost < least:
            best, least = position, cost
    return best


@compiled
def _openings(cells: Ints, stride: int, graph: Graph, position: int, many: int) -> int:
    """Count the pushes that can be made in a position."""
    openings, crates = 0, graph.crates[position, :many]
    for cell in crates:
        for step in (-1, 1, -stride, stride):
            if not (cells[cell - step] | cells[cell + step]) & WALL and cell + step not in crates:
                openings += can_walk_to(graph, position, stride, cell - step)
    return openings


@compiled
def _draw_player(
    cells: Ints, reserved: Ints, stride: int, graph: Graph, position: int, rng: np.random.Generator
) -> int:
    """Draw the player's cell in a position's area, or return 0 if all of it is reserved.

    It is off the targets, and by a crate: a walk from afar would make any floor look useful.
    """
    best, most = 0, -np.inf
    for cell in range(len(cells)):
        if not (cells[cell] & WALL or reserved[cell]) and can_walk_to(
            graph, position, stride, cell
        ):
            near = 0
            for row in (cell - stride, cell, cell + stride):
                near |= (cells[row - 1] | cells[row] | cells[row + 1]) & CRATE
            odds = rng.random() + (near != 0) - 2 * (cells[cell] & TARGET != 0)
            if odds > most:
                best, most = cell, odds
    return best
