"""Drawing random edits of a room, which is a board's walls and targets.

Boards are those of the solvers, laid out flat inside their walls. No edit changes a ``fixed`` cell.
"""

import numpy as np

from rlkernel_pcgrl.arrays import Ints, compiled
from rlkernel_pcgrl.games.sokoban.solver import CRATE, TARGET, WALL

KINDS = 5
PULL, PULL_AND_TURN, DIG, PILLAR, RETARGET = range(KINDS)
_LONGEST_PULL = 3
_ATTEMPTS = 8
_FAR = 1 << 29


@compiled
def draw(
    cells: Ints,
    fixed: Ints,
    stride: int,
    came_from: Ints,
    kind: int,
    rng: np.random.Generator,
    edited: Ints,
) -> int:
    """Write ``cells`` to ``edited``, with an edit of one kind. Return its main cell, or else 0."""
    for _ in range(_ATTEMPTS):
        for cell in range(len(cells)):
            edited[cell] = cells[cell]
        step = _draw_step(stride, rng)
        if kind <= PULL_AND_TURN:
            site = _pull(edited, fixed, stride, came_from, step, kind == PULL_AND_TURN, rng)
        else:
            site = _edit_floor(edited, fixed, stride, step, kind, rng)
        if site:
            return site
    return 0


@compiled
def cheapest_ways(
    cells: Ints, fixed: Ints, stride: int, player: int, rng: np.random.Generator
) -> Ints:
    """Return each cell's predecessor on a way from the player, or -1 where there is none.

    A wall costs more than floor, by a random amount, so that tunnels vary.
    """
    size, dearest = len(cells), 2 + 6 * rng.random()
    toll, cost = np.empty(size, np.int32), np.full(size, _FAR, np.int32)
    for cell in range(size):
        toll[cell] = 4 + 4 * dearest * (1 + rng.random()) if cells[cell] & WALL else 4
        if cells[cell] & CRATE or (cells[cell] & WALL and fixed[cell]):
            toll[cell] = _FAR
    came_from = np.full(size, -1, np.int32)
    cost[player], came_from[player], improved = 0, player, True
    while improved:  # Bellman-Ford, with sweeps in both directions.
        improved = False
        for turn in range(-size, size):
            cell = abs(turn)
            if cell < size and toll[cell] < _FAR:
                for step in (-1, 1, -stride, stride):
                    if cost[cell + step] + toll[cell] < cost[cell]:
                        cost[cell], came_from[cell] = cost[cell + step] + toll[cell], cell + step
                        improved = True
    return came_from


@compiled
def _pull(
    cells: Ints,
    fixed: Ints,
    stride: int,
    came_from: Ints,
    step: int,
    turn: bool,
    rng: np.random.Generator,
) -> int:
    """Dig what the player needs to walk up to a crate and pull it, and to ``turn`` round it."""
    crate, length = _draw_cell(cells, CRATE, True, rng), 1 + int(_LONGEST_PULL * rng.random())
    dug, to = 0, crate + length * step
    for along in range(1, length + 2):
        if came_from[crate + along * step] < 0:
            return 0
        dug += _dig(cells, fixed, crate + along * step)
    cell = crate + step
    while came_from[cell] != cell:
        cell = came_from[cell]
        dug += _dig(cells, fixed, cell)
    if turn:
        side = (stride if abs(step) == 1 else 1) * (1 if rng.random() < 0.5 else -1)
        for along in range(-1, 2):
            dug += _dig(cells, fixed, to + side + along * step)
    cells[crate] ^= CRATE
    cells[to] ^= CRATE
    return to if dug else 0


@compiled
def _edit_floor(
    cells: Ints, fixed: Ints, stride: int, step: int, kind: int, rng: np.random.Generator
) -> int:
    """Dig on from a cell of floor, make it a pillar with a way round, or move a target to it."""
    cell = _draw_cell(cells, WALL | TARGET, False, rng)
    if not cell:
        return 0
    if kind == DIG:
        end = cell + step
        if not _dig(cells, fixed, end):
            return 0
        for _ in range(int(3 * rng.random())):
            onward = _draw_step(stride, rng)
            end += onward * _dig(cells, fixed, end + onward)
        return cell + step
    if fixed[cell]:
        return 0
    if kind == RETARGET:
        target = _draw_cell(cells, TARGET, True, rng)
        cells[target] ^= TARGET
        cells[cell] ^= TARGET
        return 0 if fixed[target] else cell
    cells[cell] |= WALL
    for along in range(-1, 2):
        _dig(cells, fixed, cell + step + along * (stride if abs(step) == 1 else 1))
    return cell


@compiled
def _dig(cells: Ints, fixed: Ints, cell: int) -> int:
    """Turn a wall that is not fixed into floor. Return 1 if that was possible, or else 0."""
    dug = cells[cell] & WALL & (1 - fixed[cell])
    cells[cell] ^= dug
    return int(dug)


@compiled
def _draw_step(stride: int, rng: np.random.Generator) -> int:
    return (-1, 1, -stride, stride)[int(4 * rng.random())]


@compiled
def _draw_cell(cells: Ints, bits: int, holds: bool, rng: np.random.Generator) -> int:
    """Draw a cell that ``holds`` one of ``bits``, or one that does not. Return 0 if none fits."""
    many = 0
    for cell in range(len(cells)):
        many += (cells[cell] & bits != 0) == holds
    left = int(many * rng.random())
    for cell in range(len(cells)):
        left -= (cells[cell] & bits != 0) == holds
        if left < 0:
            return cell
    return 0
