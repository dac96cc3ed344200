"""Overlapping Wave Function Collapse (Gumin, 2016), compiled.

Each place where a window fits has a domain: a bitset of the patterns that it may still be. Places
are decided in scan order from the bottom, and each decision is propagated to the neighbours. A
place with an empty domain is left out of the style, which allows for pins and for odd sizes.

Drawing each pattern by its count alone would favour whatever is easy to begin from the left. So a
row is a Markov chain given the rows below, sampled exactly after a backward pass.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from rlkernel_pcgrl.arrays import Flags, Floats, Ints, Levels, compiled
from rlkernel_pcgrl.rules.tiles import FREE
from rlkernel_pcgrl.style.bits import lowest_bit, popcount

_CONSISTENT = -1
_NARROW = 24
"""Only a domain of at most so many patterns is propagated. Wider ones rule out little, and full
arc consistency takes ten times as long."""
_PATIENCE = 10
"""The failures in a row, each undoing twice as much, after which a place is left out."""
_EDIT_FAILURES = 8
_PRIOR_USES = 2.0

_Trail: TypeAlias = list[tuple[int, int, int]]
"""The place, column and former value of each word that has been overwritten."""


class Patterns(NamedTuple):
    tiles: Levels
    """``(P, side, side)``. Cells beyond a level's edge hold a tile of their own."""
    shares: Floats
    """``(P,)``: how often each occurs in the examples."""
    weights: Floats
    """``(bands, P)``: its factor in a row's chain, by the rows from the bottom. The last band holds
    for all rows above."""
    overlaps: Ints
    """``(2, P)``: an id of the part that each shares with its right and with its left neighbour."""
    fitting: Ints
    """``(4, P, words)`` bitsets of the patterns that fit to the right, left, below and above."""
    holding: Ints
    """``(side, side, tiles + 1, words)`` bitsets of the patterns with each tile in each cell.
    The last, at ``FREE``, has those with any tile that may be written."""


class _Solver(NamedTuple):
    domains: Ints
    """``(places, words + 1)``. The last column counts the patterns in the others."""
    width: int
    optional: Flags
    """The places that are left out, in place of a failure, once nothing fits them."""
    queue: Ints
    queued: Flags
    members: Ints
    """Room for one domain as a list."""
    support: Ints
    """Room for one bitset."""
    masses: Floats
    """``(width, P)``: each pattern's weight in the current row, with all that can follow it."""


@compiled
def _list(domains: Ints, place: int, members: Ints) -> int:
    """Write a domain's patterns into ``members``, and return their number."""
    count = 0
    for column in range(domains.shape[1] - 1):
        word = domains[place, column]
        while word:
            bit = lowest_bit(word)
            members[count] = 64 * column + bit
            count, word = count + 1, word ^ 1 << bit
    return count


@compiled
def _solver(canvas: Levels, patterns: Patterns, optional: Flags) -> _Solver:
    """Give each place the patterns that agree with the canvas. One with no free cell has none."""
    count, side, _ = patterns.tiles.shape
    (height, width), words = optional.shape, patterns.holding.shape[3]
    domains = np.full((height * width, words + 1), -1)
    optional = optional.copy().ravel()
    for place in range(height * width):
        y, x = divmod(place, width)
        has_free = False
        for row in range(side):
            for column in range(side):
                tile = canvas[y + row, x + column]
                has_free |= tile == FREE
                for word in range(words):
                    domains[place, word] &= patterns.holding[row, column, tile, word]
        size = 0
        for word in range(words if has_free else 0):
            size += popcount(domains[place, word])
        domains[place, words] = size
        optional[place] |= not has_free
    queue, queued = np.empty(len(domains), np.int64), np.zeros(len(domains), np.bool_)
    members, support = np.empty(count, np.int64), np.empty(words, np.int64)
    masses = np.empty((width, count), np.float32)
    return _Solver(domains, width, optional, queue, queued, members, support, masses)


@compiled
def _propagate(solver: _Solver, fitting: Ints, first: int, end: int, trail: _Trail) -> int:
    """Propagate from the places ``first`` to ``end``. Return one that nothing fits, if any."""
    domains, width, optional, queue, queued, members, support, _ = solver
    places, words = len(domains), len(support)
    waiting, failed = 0, _CONSISTENT
    for place in range(first, end):
        queue[waiting], queued[place] = place, True
        waiting += 1
    head = 0
    while waiting:
        place = queue[head]
        head, waiting, queued[place] = head + 1 if head + 1 < places else 0, waiting - 1, False
        if failed != _CONSISTENT or not 0 < domains[place, words] <= _NARROW:
            continue
        size, x = _list(domains, place, members), place % width
        for side, other, exists in (
            (0, place + 1, x + 1 < width),
            (1, place - 1, x > 0),
            (2, place + width, place + width < places),
            (3, place - width, place >= width),
        ):
            if not exists or not domains[other, words]:
                continue
            for word in range(words):
                support[word] = 0
            for each in range(size):
                pattern = np.uint64(members[each])
                for word in range(words):
                    support[word] |= fitting[side, pattern, word]
            kept = domains[other, words]
            for word in range(words):
                lost = domains[other, word] & ~support[word]
                if lost:
                    trail.append((other, word, domains[other, word]))
                    domains[other, word] ^= lost
                    kept -= popcount(lost)
            if kept == domains[other, words]:
                continue
            trail.append((other, words, domains[other, words]))
            domains[other, words] = kept
            if not kept and not optional[other]:
                failed = other
                break
            if kept <= _NARROW and not queued[other]:
                queue[(head + waiting) % places], queued[other] = other, True
                waiting += 1
    return failed


@compiled
def _weigh_row(solver: _Solver, first: int, patterns: Patterns, band: int, uses: Floats) -> None:
    """Pass backward along a row to the place ``first``, and fill in the solver's ``masses``.

    A pattern that the level has used more than its share of is weighed down, and vice versa.
    """
    domains, members, masses = solver.domains, solver.members, solver.masses
    onward, total = np.zeros(2 * len(members), np.float32), uses.sum()
    row_start, is_last = first - first % solver.width, True
    for x in range(solver.width - 1, first - row_start - 1, -1):
        size, largest = _list(domains, row_start + x, members), 1e-30
        for pattern in members[:size]:
            balance = (patterns.shares[pattern] * total + _PRIOR_USES) / (
                uses[pattern] + _PRIOR_USES
            )
            ahead = 1.0 if is_last else onward[patterns.overlaps[0, pattern]] + 1e-12
            masses[x, pattern] = patterns.weights[band, pattern] * np.sqrt(balance) * ahead
            largest = max(largest, masses[x, pattern])
        onward[:], is_last = 0, size == 0
        for pattern in members[:size]:
            onward[patterns.overlaps[1, pattern]] += masses[x, pattern] / largest


@compiled
def _decide(solver: _Solver, place: int, trail: _Trail) -> None:
    """Narrow a domain to one pattern, drawn by its mass."""
    domains, members, weights = solver.domains, solver.members, solver.masses[place % solver.width]
    size, total = _list(domains, place, members), 0.0
    for each in range(size):
        total += weights[members[each]]
    left, chosen = total * np.random.random(), 0
    while chosen < size - 1 and left >= weights[members[chosen]]:
        left -= weights[members[chosen]]
        chosen += 1
    for column in range(domains.shape[1]):
        if domains[place, column]:
            trail.append((place, column, domains[place, column]))
            domains[place, column] = 0
    domains[place, members[chosen] // 64], domains[place, -1] = 1 << members[chosen] % 64, 1


@compiled
def _solve(
    solver: _Solver, patterns: Patterns, altitude: int, uses: Floats, must_succeed: bool
) -> bool:
    domains, width, places = solver.domains, solver.width, len(solver.domains)
    trail = [(0, 0, 0)]  # The first entry only gives it a type.
    for place in range(places):
        if not (domains[place, -1] or solver.optional[place] or must_succeed):
            return False
    while _propagate(solver, patterns.fitting, 0, places, trail) != _CONSISTENT:
        if not must_succeed:
            return False
    marks = np.empty(places, np.int64)
    step = furthest = failures = in_a_row = 0
    patience, weighed_row = _PATIENCE, -1
    while step < places:
        rows_up, x = divmod(step, width)
        place, marks[step] = places - (rows_up + 1) * width + x, len(trail)
        failed = _CONSISTENT
        if domains[place, -1] > 1:
            if weighed_row != rows_up:
                band, weighed_row = min(altitude + rows_up, len(patterns.weights) - 1), rows_up
                _weigh_row(solver, place, patterns, band, uses)
            _decide(solver, place, trail)
            failed = _propagate(solver, patterns.fitting, place, place + 1, trail)
        if failed == _CONSISTENT:
            step += 1
            if step > furthest:
                furthest, in_a_row = step, 0
                if domains[place, -1] and _list(domains, place, solver.members):
                    uses[solver.members[0]] += 1
            continue
        failures, in_a_row, weighed_row = failures + 1, in_a_row + 1, -1
        if not must_succeed and failures > _EDIT_FAILURES:
            return False
        if in_a_row > patience:
            solver.optional[failed], patience = True, max(2, patience - 1)
        else:
            step = max(0, step + 1 - (1 << in_a_row))
        while len(trail) > marks[step]:
            place, column, word = trail.pop()
            domains[place, column] = word
    return True


@compiled
def fill(
    canvas: Levels,
    patterns: Patterns,
    optional: Flags,
    altitude: int,
    uses: Floats,
    must_succeed: bool,
    seed: int,
) -> bool:
    """Write a sample into the ``FREE`` cells of ``canvas``, and return whether one was found.

    ``optional`` has a flag for each place of a window. ``altitude`` is the rows that lie below the
    canvas, and ``uses`` counts each pattern in the rest of the level. With ``must_succeed``, places
    that nothing fits are left out, and a cell that only such places cover stays free.
    """
    np.random.seed(seed)
    solver = _solver(canvas, patterns, optional)
    if not _solve(solver, patterns, altitude, uses, must_succeed):
        return False
    for place in range(len(solver.domains)):
        if solver.domains[place, -1]:
            _list(solver.domains, place, solver.members)
            (y, x), pattern = divmod(place, solver.width), patterns.tiles[solver.members[0]]
            for row in range(len(pattern)):
                for column in range(len(pattern)):
                    if canvas[y + row, x + column] == FREE:
                        canvas[y + row, x + column] = pattern[row, column]
    return True
