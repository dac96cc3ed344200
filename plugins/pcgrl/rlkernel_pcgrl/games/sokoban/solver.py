"""An exact Sokoban solver: breadth-first over moves, so that its solution is a shortest one.

Cells are laid out flat, with walls round the level. Each arrangement of crates is stored once, as
a bit per cell, beside a bit for each cell that the player has stood on in it. A walk then costs
one bit test, and only a push needs the hash table. A push is pruned only where it can be proved
hopeless: onto a cell from which no target can be reached, or into a frozen 2 × 2 block.
"""

import numpy as np

from rlkernel_pcgrl.arrays import Ints, compiled

WALL, PLAYER, CRATE, TARGET = 1, 2, 4, 8
"""A board's cell is a sum of these."""
UNSOLVABLE, UNDECIDED = -1, -2
MOVES = "lrudLRUD"
"""Walks, then pushes, in the order of the codes that ``solve`` returns."""


@compiled
def solve(boards: Ints, budget: int) -> tuple[Ints, Ints, Ints]:
    """Solve ``(B, height, width)`` boards, each with one player and as many crates as targets.

    Returns the ``(B,)`` lengths (or ``UNSOLVABLE``, or ``UNDECIDED`` after ``budget`` states), the
    ``(B,)`` states visited, and the last board's moves.
    """
    cells, states, arrangements, table = _scratch(boards, budget)
    stride = boards.shape[2] + 1
    lengths, visited = np.empty(len(boards), np.int32), np.empty(len(boards), np.int32)
    moves: Ints = np.empty(0, np.int8)
    for board in range(len(boards)):
        flatten(boards[board], cells)
        found, visited[board] = _search(cells, stride, budget, False, states, arrangements, table)
        moves = _backtrack(states, visited[board] - 1 if found >= 0 else 0, stride)
        lengths[board] = len(moves) if found >= 0 else found
    return lengths, visited, moves


@compiled
def best_last_target(boards: Ints, budget: int) -> Ints:
    """Return the ``(B,)`` longest solutions that adding a board's one missing target could give.

    One search with a spare crate answers for every free cell at once. It is a lower bound if the
    search takes more than ``budget`` states.
    """
    cells, states, arrangements, table = _scratch(boards, budget)
    stride = boards.shape[2] + 1
    depth, best = np.zeros(len(states), np.int32), np.zeros(len(boards), np.int32)
    for board in range(len(boards)):
        flatten(boards[board], cells)
        _, visited = _search(cells, stride, budget, True, states, arrangements, table)
        newest = 0
        for state in range(1, visited):
            depth[state] = depth[states[state, 2]] + 1
            if states[state, 0] > newest:  # The first, and so the shortest, way to an arrangement.
                newest, off_target, free = states[state, 0], 0, False
                for cell in range(stride, len(cells) - stride):
                    if (
                        arrangements[newest, 0, cell >> 6] >> (cell & 63) & 1
                        > cells[cell] // TARGET
                    ):
                        off_target, free = off_target + 1, cells[cell] == 0
                if off_target == 1 and free:
                    best[board] = depth[state]
    return best


@compiled
def _scratch(boards: Ints, budget: int) -> tuple[Ints, Ints, Ints, Ints]:
    """Allocate a search's buffers, about 40 bytes a state. Only the pages in use are touched."""
    cells = np.full((boards.shape[1] + 2) * (boards.shape[2] + 1) + 2, WALL, np.int8)
    words = (len(cells) + 63) // 64
    arrangements = np.empty((max(budget // words, 64), 2, words), np.int64)
    table = np.empty(4 * len(arrangements) + 256, np.int32)
    return cells, np.empty((budget + 4, 3), np.int32), arrangements, table


@compiled
def pushes(boards: Ints, start: int) -> Ints:
    """Return a lone crate's ``(B, height, width)`` distances in pushes, or -1 if unreachable.

    With ``CRATE`` they are from any crate to each cell; with ``TARGET``, from each to a target.
    """
    batch, height, width = boards.shape
    stride = width + 1
    cells = np.full((height + 2) * stride + 2, WALL, np.int8)
    out = np.empty((batch, height, width), np.int32)
    for board in range(batch):
        flatten(boards[board], cells)
        counts = push_distances(cells, stride, start)
        for y in range(height):
            for x in range(width):
                out[board, y, x] = counts[(y + 1) * stride + x + 1]
    return out


@compiled
def flatten(board: Ints, cells: Ints) -> None:
    """Copy a ``(height, width)`` board into flat ``cells``, inside their walls."""
    height, width = board.shape
    for y in range(height):
        for x in range(width):
            cells[(y + 1) * (width + 1) + x + 1] = board[y, x]


@compiled
def push_distances(cells: Ints, stride: int, start: int) -> Ints:
    """Return what ``pushes`` does, for the flat cells of one board."""
    counts, queue = np.empty((2, len(cells)), np.int32)
    head = tail = 0
    for cell in range(len(cells)):
        counts[cell], queue[tail] = (cells[cell] & start != 0) - 1, cell
        tail += counts[cell] + 1
    while head < tail:
        cell = queue[head]
        head += 1
        for step in (-1, 1, -stride, stride):
            to = cell + step
            if counts[to] >= 0 or cells[to] & WALL:
                continue
            # The player stands behind a crate that is pushed, and ahead of one traced backwards.
            if not cells[cell - step if start == CRATE else to + step] & WALL:
                counts[to], queue[tail] = counts[cell] + 1, to
                tail += 1
    reached: Ints = counts
    return reached


@compiled
def _search(
    cells: Ints,
    stride: int,
    budget: int,
    spare: bool,
    states: Ints,
    arrangements: Ints,
    table: Ints,
) -> tuple[int, int]:
    """Search one board. Return 0 (solved), ``UNSOLVABLE`` or ``UNDECIDED``, and the states used.

    A state is its arrangement, its player and its parent state. With a ``spare`` crate nothing
    counts as solved, and one crate may go anywhere.
    """
    live, words = push_distances(cells, stride, TARGET) >= 0, arrangements.shape[2]
    targets, dead, lost = np.zeros(words, np.int64), np.zeros(words, np.int64), 0
    arrangements[0] = 0
    for cell in range(len(cells)):
        bit = 1 << (cell & 63)
        if not live[cell]:
            dead[cell >> 6] |= bit
            lost += cells[cell] & CRATE != 0
        if cells[cell] & CRATE:
            arrangements[0, 0, cell >> 6] |= bit
        if cells[cell] & TARGET:
            targets[cell >> 6] |= bit
        if cells[cell] & PLAYER:
            arrangements[0, 1, cell >> 6] |= bit
            states[0, 0], states[0, 1], states[0, 2] = 0, cell, -1
    if lost > spare:
        return UNSOLVABLE, 1
    if (arrangements[0, 0] == targets).all():
        return 0, 1
    known, slots, head, tail = 1, 256, 0, 1
    _rehash(arrangements, known, table, slots)
    while head < tail:
        if tail > budget or known + 4 >= len(arrangements):
            return UNDECIDED, tail
        now, player = states[head, 0], states[head, 1]
        for step in (-1, 1, -stride, stride):
            to, then, solved = player + step, now, False
            if cells[to] & WALL:
                continue
            if arrangements[now, 0, to >> 6] >> (to & 63) & 1:
                beyond = to + step
                if cells[beyond] & WALL or arrangements[now, 0, beyond >> 6] >> (beyond & 63) & 1:
                    continue
                if not live[beyond]:
                    lost = 0
                    for word in range(words):
                        lost |= arrangements[now, 0, word] & dead[word]
                    if not spare or (lost and live[to]):
                        continue
                for word in range(words):
                    arrangements[known, 0, word] = arrangements[now, 0, word]
                    arrangements[known, 1, word] = 0
                arrangements[known, 0, to >> 6] ^= 1 << (to & 63)
                arrangements[known, 0, beyond >> 6] ^= 1 << (beyond & 63)
                slot = _slot(arrangements, known, table, slots)
                then = table[slot]
                if then < 0:
                    if not spare and _is_deadlock(cells, stride, arrangements, known, beyond):
                        continue
                    solved = True
                    for word in range(words):
                        solved &= arrangements[known, 0, word] == targets[word]
                    then = table[slot] = known
                    known += 1
                    if 2 * known > slots:
                        slots *= 2
                        _rehash(arrangements, known, table, slots)
            states[tail, 0], states[tail, 1], states[tail, 2] = then, to, head
            tail += 1 - (arrangements[then, 1, to >> 6] >> (to & 63) & 1)
            arrangements[then, 1, to >> 6] |= 1 << (to & 63)
            if solved:
                return 0, tail
        head += 1
    return UNSOLVABLE, tail


@compiled
def _slot(arrangements: Ints, which: int, table: Ints, slots: int) -> int:
    """Return the hash slot that holds an equal arrangement, or the empty one where it belongs."""
    mixed = 0
    for word in range(arrangements.shape[2]):
        mixed = (mixed ^ arrangements[which, 0, word]) * 0x2545F4914F6CDD1D
        mixed = (mixed ^ mixed >> 32 & 0xFFFFFFFF) * 0x2545F4914F6CDD1D
    slot = mixed >> 32 & (slots - 1)
    while table[slot] >= 0:
        same = True
        for word in range(arrangements.shape[2]):
            same &= arrangements[table[slot], 0, word] == arrangements[which, 0, word]
        if same:
            break
        slot = (slot + 1) & (slots - 1)
    return slot


@compiled
def _rehash(arrangements: Ints, known: int, table: Ints, slots: int) -> None:
    table[:slots] = -1
    for which in range(known):
        table[_slot(arrangements, which, table, slots)] = which


@compiled
def _is_deadlock(cells: Ints, stride: int, arrangements: Ints, which: int, crate: int) -> bool:
    """Whether a crate completes a 2 × 2 block of walls and crates with one of them off target."""
    for corner in (crate, crate - 1, crate - stride, crate - stride - 1):
        blocked, off_target = True, False
        for cell in (corner, corner + 1, corner + stride, corner + stride + 1):
            has_crate = arrangements[which, 0, cell >> 6] >> (cell & 63) & 1 == 1
            blocked &= has_crate | (cells[cell] & WALL != 0)
            off_target |= has_crate & (cells[cell] & TARGET == 0)
        if blocked and off_target:
            return True
    return False


@compiled
def _backtrack(states: Ints, last: int, stride: int) -> Ints:
    length, state = 0, last
    while state:
        length, state = length + 1, states[state, 2]
    moves, state = np.empty(length, np.int8), last
    for move in range(length - 1, -1, -1):
        parent = states[state, 2]
        step = states[state, 1] - states[parent, 1]
        moves[move] = (
            (step > 0) + 2 * (abs(step) == stride) + 4 * (states[state, 0] != states[parent, 0])
        )
        state = parent
    return moves
