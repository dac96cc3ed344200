"""An exact Sokoban solver for the fewest pushes, then changes of crate, and then moves.

``positions`` settles the first two. Dynamic programming over the pushes that are best by
those settles the moves. Remaining ties go to the first cell and direction, whatever else the level
holds, so walling up floor that the solution does not touch leaves the solution as it is.
"""

import numpy as np

from rlkernel_pcgrl.arrays import Flags, Ints, compiled
from rlkernel_pcgrl.games.sokoban.positions import (
    CELL,
    CHANGES_LEFT,
    DIRECTION,
    FIRST_PUSH,
    NEXT_PUSH,
    RESULT,
    Graph,
    allocate,
    count,
    find,
    search,
)
from rlkernel_pcgrl.games.sokoban.solver import (
    CRATE,
    PLAYER,
    UNDECIDED,
    UNSOLVABLE,
    WALL,
    flatten,
    push_distances,
)

_UNREACHED, _BLOCKED = -1, -2


@compiled
def solve(boards: Ints, where: Flags, budget: int) -> tuple[Ints, Ints, Ints]:
    """Solve the ``(B, height, width)`` boards in ``where``. The others count as unsolvable.

    Each has one player, and as many crates as targets. Returns the ``(B,)`` moves (or
    ``UNSOLVABLE``, or ``UNDECIDED`` after ``budget`` positions), the ``(B,)`` positions searched,
    and the solutions as ``stack`` gives them.
    """
    batch, height, width = boards.shape
    cells, stride = np.full((height + 2) * (width + 1) + 2, WALL, np.int8), width + 1
    lengths, searched = np.full(batch, UNSOLVABLE, np.int32), np.zeros(batch, np.int32)
    graph = allocate(boards, budget)
    solutions: list[Ints] = [np.empty(0, np.int8) for _ in range(batch)]
    for board in range(batch):
        if where[board]:
            flatten(boards[board], cells)
            allowed = push_distances(cells, stride, CRATE) >= 0
            position, searched[board], gave_up = search(cells, stride, allowed, graph)
            if position >= 0:
                solutions[board] = best_solution(cells, stride, graph, position)
                lengths[board] = len(solutions[board])
            elif gave_up:
                lengths[board] = UNDECIDED
    return lengths, searched, stack(solutions)


@compiled
def stack(solutions: list[Ints]) -> Ints:
    """Return solutions as ``(B, most moves)`` indices into ``MOVES``, padded with -1."""
    longest = 0
    for solution in solutions:
        longest = max(longest, len(solution))
    stacked = np.full((len(solutions), longest), -1, np.int8)
    for row, solution in enumerate(solutions):
        for number, move in enumerate(solution):
            stacked[row, number] = move
    return stacked


@compiled
def replay(boards: Ints, solutions: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """Play stacked solutions, and return their ``(B,)`` pushes and changes of crate.

    Then come two ``(B, height, width)`` arrays: how often the player steps on each cell, and the
    move on which it first does, or -1.
    """
    batch, _, width = boards.shape
    pushes, changes = np.zeros(batch, np.int32), np.zeros(batch, np.int32)
    visits, first_visit = np.zeros(boards.shape, np.int32), np.full(boards.shape, -1, np.int32)
    for board in range(batch):
        y, x = divmod(find(boards[board].ravel(), PLAYER), width)
        last = (-1, -1)
        for number, move in enumerate(solutions[board]):
            if move < 0:
                break
            dy, dx = (0, 0, -1, 1)[move & 3], (-1, 1, 0, 0)[move & 3]
            y, x = y + dy, x + dx
            if not visits[board, y, x]:
                first_visit[board, y, x] = number
            visits[board, y, x] += 1
            if move >= 4:
                changes[board] += pushes[board] > 0 and last != (y, x)
                pushes[board] += 1
                last = (y + dy, x + dx)
    return pushes, changes, visits, first_visit


@compiled
def best_solution(board: Ints, stride: int, graph: Graph, start: int) -> Ints:
    """Return the moves of the best solution of a flat board, which is at position ``start``."""
    cells, steps, pushes = board.copy(), (-1, 1, -stride, stride), graph.pushes
    moves, queue = np.empty(len(cells), np.int32), np.empty(len(cells), np.int32)
    many = count(board, CRATE)
    _toggle(cells, graph.crates[start, :many])
    # Each node is a push, with its result, the player's cell and the crate's. The first is no push.
    nodes, node_of = [(start, find(board, PLAYER), 0)], {-1: 0}
    links = []  # From a node to one that can follow it, with the moves between them, and the push.
    node = 0
    while node < len(nodes):
        position, player, pushed = nodes[node]
        _toggle(cells, graph.crates[position, :many])
        walk(cells, stride, player, moves, queue)
        _toggle(cells, graph.crates[position, :many])
        for push in _fewest_changes(graph, position, pushed):
            cell, step = np.int64(pushes[push, CELL]), steps[pushes[push, DIRECTION]]
            if push not in node_of:
                node_of[push] = len(nodes)
                nodes.append((np.int64(pushes[push, RESULT]), cell, cell + step))  # type: ignore[arg-type]
            links.append((node, node_of[push], moves[cell - step] + 1, push))
        node += 1
    # For each node: the moves left, the next push as cell * 4 + direction, and that push's node.
    best = [(0, 0, 0) for _ in nodes]
    for index in range(len(links) - 1, -1, -1):
        node, then, length, push = links[index]
        option = best[then][0] + length, 4 * pushes[push, CELL] + pushes[push, DIRECTION], then
        if not best[node][0] or option < best[node]:
            best[node] = option
    return _spell(board, stride, best)


@compiled
def _fewest_changes(graph: Graph, position: int, pushed: int) -> list[int]:
    """List the pushes with the fewest changes to come, just after a push onto ``pushed``."""
    fewest, push = len(graph.pushes), graph.positions[position, FIRST_PUSH]
    chosen = [push]  # It tells Numba the list's type.
    chosen.clear()
    while push >= 0:
        changes = graph.pushes[push, CHANGES_LEFT] + (graph.pushes[push, CELL] != pushed)
        if changes < fewest:
            fewest = changes
            chosen.clear()
        if changes == fewest:
            chosen.append(push)
        push = graph.pushes[push, NEXT_PUSH]
    return chosen


@compiled
def _spell(board: Ints, stride: int, best: list[tuple[int, int, int]]) -> Ints:
    """Return the moves of a chain of pushes, with a shortest walk before each."""
    cells, steps = board.copy(), (-1, 1, -stride, stride)
    moves, queue = np.empty(len(cells), np.int32), np.empty(len(cells), np.int32)
    solution, player, done, node = np.empty(best[0][0], np.int8), find(cells, PLAYER), 0, 0
    while done < len(solution):
        _, push, node = best[node]
        cell, direction = push >> 2, push & 3
        walk(cells, stride, cell - steps[direction], moves, queue)
        while moves[player]:
            way = 0
            while moves[player + steps[way]] != moves[player] - 1:
                way += 1
            solution[done], player, done = way, player + steps[way], done + 1
        cells[cell] ^= CRATE
        cells[cell + steps[direction]] ^= CRATE
        solution[done], player, done = 4 + direction, cell, done + 1
    return solution


@compiled
def walk(cells: Ints, stride: int, start: int, moves: Ints, queue: Ints) -> int:
    """Fill ``moves`` with the player's distance from ``start`` to each of the flat ``cells``.

    Returns how many cells can be reached; they begin ``queue``.
    """
    for cell in range(len(cells)):
        moves[cell] = _BLOCKED if cells[cell] & (WALL | CRATE) else _UNREACHED
    moves[start], queue[0], head, tail = 0, start, 0, 1
    while head < tail:
        cell = queue[head]
        head, further = head + 1, moves[cell] + 1
        for step in (-1, 1, -stride, stride):
            # With no branch to mispredict, and an index that Numba need not test for a sign.
            to = np.uint64(cell + step)
            is_new = moves[to] == _UNREACHED
            queue[np.uint64(tail)] = to
            moves[to] += is_new * (further - _UNREACHED)
            tail += is_new
    return tail


@compiled
def _toggle(cells: Ints, crates: Ints) -> None:
    """Put crates on their cells, or take them off."""
    for cell in crates:
        cells[cell] ^= CRATE
