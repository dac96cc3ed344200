"""Texture synthesis by simulated annealing, compiled.

A move copies a patch of an example over the map. The patch grows from a small core for as long as
its rim does not join what is round it, so it takes in all of a house, or follows a coast until the
two coasts meet. It is then cut back to where the energy was least. This is the idea of graph-cut
textures (Kwatra et al., 2003), with a flood fill in place of the cut.

Maps are flat arrays with a ring of ``OUTSIDE``, so that every cell has four neighbours.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlkernel_pcgrl.arrays import Floats, Ints, Levels, compiled, inlined
from rlkernel_pcgrl.dressing.seams import Seam
from rlkernel_pcgrl.dressing.stock import OUTSIDE

RANKS = 16
_BROKEN = int(Seam.BROKEN)
_SEEN_COST, _IMPLIED_COST, _FIRST_BROKEN_COST, _LAST_BROKEN_COST = 0.03, 0.6, 3.0, 30.0
_FIRST_TEMPERATURE, _LAST_TEMPERATURE = 1.5, 0.3
_LARGEST_CORE, _LARGEST_PATCH = 32, 320
_NEGLIGIBLE = 0.1
_ECHOES = (0, 7), (7, 0), (0, -7), (-7, 0), (5, 5), (5, -5), (-5, 5), (-5, -5)
"""Two cells that lie so far apart, here as in their example, are taken to be part of one copy."""


class Source(NamedTuple):
    stacks: Ints
    width: int
    tiles: Levels
    """``(S,)``."""
    seams: NDArray[np.uint8]
    """``(2, S, S)``."""
    by_stack: Ints
    """Its cells in the order of their stacks."""
    firsts: Ints
    """``(S + 1,)``: where each stack's begin in ``by_stack``."""
    by_window: Ints
    """Its cells in the order of the game's tiles round them."""


class Canvas(NamedTuple):
    stacks: Ints
    width: int
    origins: Ints
    """The source's cell that each was copied from."""
    allowed: Ints
    """The set of the game's tiles that each may be."""
    alike: Ints
    """``(cells, 2)``: the span of ``by_window`` with the tiles that are asked for round each."""


class Aims(NamedTuple):
    counts: Floats
    """How often each stack should occur, and then each pair of ``ranks``, across and then down."""
    weights: Floats
    """Of half the square by which each count is missed."""
    ranks: Ints
    """``(S,)``: a number below ``RANKS`` for each stack. All but the commonest share the last."""
    copying: Floats
    """``(S,)``: two cells of one copy cost the product of theirs."""


@compiled
def tally(stacks: Ints, width: int, ranks: Ints, amounts: Floats) -> Floats:
    """Count what ``Aims.counts`` does in a map, each of whose cells counts for its amount."""
    counts = np.zeros(len(ranks) + 2 * RANKS**2)
    for cell in range(len(stacks) - width):
        counts[stacks[cell]] += amounts[cell]
        for side in (0, 2):
            other = ranks[stacks[cell + _step(side, width)]]
            counts[_pair(len(ranks), side, ranks[stacks[cell]], other)] += amounts[cell]
    return counts


@inlined
def _pair(stacks: int, side: int, own: int, other: int) -> int:
    """Return the place in ``Aims.counts`` of a pair of ranks, given the number of stacks."""
    first, second = (other, own) if side & 1 else (own, other)
    return stacks + ((side >> 1) * RANKS + first) * RANKS + second


@inlined
def _recount(excess: Floats, weights: Floats, old: int, new: int) -> float:
    """Move one from a count to another, and return the rise in energy."""
    excess[old] -= 1
    excess[new] += 1
    return float(weights[new] * (excess[new] - 0.5) - weights[old] * (excess[old] + 0.5))


@inlined
def _step(side: int, width: int) -> int:
    """The sides are the right, the left, below and above."""
    return (width if side >> 1 else 1) * (-1 if side & 1 else 1)


@inlined
def _seam(seams: NDArray[np.uint8], side: int, own: int, other: int) -> int:
    return int(seams[side >> 1, other, own] if side & 1 else seams[side >> 1, own, other])


@compiled
def _put(
    stacks: Ints, width: int, cell: int, new: int, ranks: Ints, excess: Floats, weights: Floats
) -> tuple[float, float]:
    """Write a stack, and return the rises in energy from the counts of stacks and of pairs."""
    old, of_pairs = stacks[cell], 0.0
    for side in range(4 if ranks[old] != ranks[new] else 0):
        other = ranks[stacks[cell + _step(side, width)]]
        was, now = (
            _pair(len(ranks), side, ranks[old], other),
            _pair(len(ranks), side, ranks[new], other),
        )
        of_pairs += _recount(excess, weights, was, now)
    stacks[cell] = new
    return _recount(excess, weights, old, new), of_pairs


@compiled
def _echo(
    stacks: Ints,
    origins: Ints,
    widths: tuple[int, int],
    copying: Floats,
    cell: int,
    origin: int,
    stack: int,
) -> float:
    """Sum ``copying`` over the far cells that are part of one copy with this, and over this if it
    lies where it does in the example."""
    total = 2 * copying[stack] * (origin == cell)
    for down, across in _ECHOES:
        far = cell + down * widths[0] + across
        if 0 <= far < len(stacks) and origins[far] == origin + down * widths[1] + across:
            total += copying[stacks[far]]
    return float(total)


@inlined
def _may_copy(stack: int, tiles: Levels, allowed: int) -> bool:
    return bool((stack != OUTSIDE) & (allowed >> tiles[stack]) & 1)


@compiled
def _draw_cell(
    stacks: Ints, width: int, seams: NDArray[np.uint8], counts: Floats, cells: Ints
) -> int:
    """Draw a cell to start from. Plain ground has little to gain, so it is mostly passed over."""
    cell = 0
    for _ in range(4):
        cell = int(cells[np.random.randint(len(cells))])
        if np.random.random() ** 2 * counts[stacks[cell]] < 16:
            break
        for side in range(4):
            other = stacks[cell + _step(side, width)]
            if _seam(seams, side, stacks[cell], other) >= _BROKEN:
                return cell
    return cell


@compiled
def _draw_origin(source: Source, cell: int, stacks: Ints, width: int, alike: Ints) -> int:
    """Draw a source cell to copy there: mostly one whose neighbour is the same as the cell's."""
    chance, first, end, step = np.random.random(), alike[cell, 0], alike[cell, 1], 0
    if chance < 0.3 and first < end:
        return int(source.by_window[np.random.randint(first, end)])
    if chance < 0.7:
        side = np.random.randint(4)
        stack = stacks[cell + _step(side, width)]
        step = _step(side, source.width)
    elif chance < 0.9:
        stack = np.random.randint(1, len(source.tiles))
    else:
        return np.random.randint(len(source.stacks))
    origin = source.by_stack[np.random.randint(source.firsts[stack], source.firsts[stack + 1])]
    return min(max(origin - step, 0), len(source.stacks) - 1)


@compiled
def anneal(
    source: Source, canvas: Canvas, aims: Aims, cells: Ints, moves: int, begin: float, seed: int
) -> None:
    """Try ``moves`` patches that start in ``cells``, from the share ``begin`` of the cooling."""
    np.random.seed(seed)
    stacks, width, origins, allowed, alike = canvas
    examples, tiles, seams = source.stacks, source.tiles, source.seams
    wanted, weights, ranks, copying = aims
    excess = tally(stacks, width, ranks, np.ones(len(stacks))) - wanted
    patch = np.empty((4 * _LARGEST_PATCH + 1, 4), np.int64)  # A cell, its origin, and what it was.
    queued, costs = np.full(len(stacks), -1), np.array([0, _SEEN_COST, _IMPLIED_COST, 0, 0])
    temperature, widths = 0.0, (width, source.width)
    for move in range(moves):
        if move % 256 == 0:
            cooled = begin + (1 - begin) * move / moves
            costs[_BROKEN] = _FIRST_BROKEN_COST * (_LAST_BROKEN_COST / _FIRST_BROKEN_COST) ** cooled
            costs[_BROKEN + 1] = 3 * costs[_BROKEN]
            temperature = _FIRST_TEMPERATURE * (_LAST_TEMPERATURE / _FIRST_TEMPERATURE) ** cooled
        start = _draw_cell(stacks, width, seams, wanted, cells)
        copied = _draw_origin(source, start, stacks, width, alike)
        if not _may_copy(examples[copied], tiles, allowed[start]):
            continue
        core = 1 + int(_LARGEST_CORE * np.random.random() ** 3)
        limit = 20 + int((_LARGEST_PATCH - 20) * np.random.random() ** 2)
        least, kept = -temperature * np.log(np.random.random()), 0
        patch[0, 0], patch[0, 1], queued[start] = start, copied, move
        size, found, rise, settled, has_changed = 0, 1, 0.0, 0.0, False
        # `settled` is the part of the rise that growing further is not likely to win back.
        while size < min(found, limit) and settled < least + 2 * costs[_BROKEN]:
            cell, origin = patch[size, 0], patch[size, 1]
            old, new, former = stacks[cell], examples[origin], origins[cell]
            patch[size, 2], patch[size, 3], size = old, former, size + 1
            if old != new:
                change = 0.0
                if copying[new] > _NEGLIGIBLE:
                    change += copying[new] * _echo(
                        stacks, origins, widths, copying, cell, origin, new
                    )
                if copying[old] > _NEGLIGIBLE:
                    change -= copying[old] * _echo(
                        stacks, origins, widths, copying, cell, former, old
                    )
                of_stacks, of_pairs = _put(stacks, width, cell, new, ranks, excess, weights)
                origins[cell], has_changed = origin, True
                rise, settled = rise + change + of_stacks + of_pairs, settled + change + of_stacks
            for side in range(4):
                other, onward = cell + _step(side, width), origin + _step(side, source.width)
                seam = _seam(seams, side, new, stacks[other])
                change = costs[seam] - costs[_seam(seams, side, old, stacks[other])]
                rise += change
                if queued[other] != move and (seam >= _BROKEN or found < core):
                    if _may_copy(examples[onward], tiles, allowed[other]):
                        patch[found, 0], patch[found, 1], queued[other] = other, onward, move
                        found += 1
                    else:
                        settled += change
            if has_changed and size >= min(core, found) and rise < least:
                least, kept = rise, size
        for undone in range(kept, size):
            if stacks[patch[undone, 0]] != patch[undone, 2]:
                _put(stacks, width, patch[undone, 0], patch[undone, 2], ranks, excess, weights)
                origins[patch[undone, 0]] = patch[undone, 3]
