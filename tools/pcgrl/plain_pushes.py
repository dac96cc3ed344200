"""The plain twin of the solver for the fewest pushes: Dijkstra's search over single moves."""

import heapq
import itertools

from tools.pcgrl import plain


def best_figures(level):
    """The least (pushes, changes of crate, moves) of any solution, or None. Nothing is pruned."""
    floor, player, crates, targets = plain.board(level)
    order = itertools.count()
    queue, done = [((0, 0, 0), next(order), (player, crates, None))], set()
    while queue:
        (pushes, changes, moves), _, state = heapq.heappop(queue)
        player, crates, last = state
        if crates == targets:
            return pushes, changes, moves
        if state in done:
            continue
        done.add(state)
        for after in filter(None, (plain.move(floor, player, crates, way) for way in "lrud")):
            if after[1] == crates:
                cost, pushed = (pushes, changes, moves + 1), last
            else:
                cost = pushes + 1, changes + (last not in {None, after[0]}), moves + 1
                (pushed,) = after[1] - crates
            heapq.heappush(queue, (cost, next(order), (*after, pushed)))
    return None


def play(level, moves):
    """The (pushes, changes of crate, moves) of a solution, and the floor that it never touches."""
    floor, player, crates, targets = plain.board(level)
    names, pushed, touched = {cell: cell for cell in crates}, [], {player, *crates}
    for letter in moves:
        before = crates
        player, crates = plain.move(floor, player, crates, letter.lower())
        assert (crates != before) == letter.isupper()
        for cell in crates - before:
            names[cell] = names.pop(player)
            pushed.append(names[cell])
        touched |= {player, *crates}
    assert crates == targets
    changes = sum(a != b for a, b in itertools.pairwise(pushed))
    return (len(pushed), changes, len(moves)), floor - touched
