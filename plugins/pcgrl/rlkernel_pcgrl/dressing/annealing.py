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
_ECHOES = ((0, 7), (7, 0), (0, -7), (-7, 0), (5, 5), (5, -5), (-5, 5), (-5, -5))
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
        counts[_pair(ranks, 0, stacks[cell], stacks[cell + 1])] += amounts[cell]
        counts[_pair(ranks, 2, stacks[cell], stacks[cell + width])] += amounts[cell]
    return counts


@compiled
def _pair(ranks: Ints, side: int, own: int, other: int) -> int:
    first, second = (other, own) if side & 1 else (own, other)
    return int(len(ranks) + ((side >> 1) * RANKS + ranks[first]) * RANKS + ranks[second])


@compiled
def _recount(excess: Floats, weights: Floats, old: int, new: int) -> float:
    """Move one from a count to another, and return the rise in energy."""
    excess[old] -= 1
    excess[new] += 1
    rise = weights[new] * (excess[new] - 0.5) - weights[old] * (excess[old] + 0.5)
    return 0.0 if old == new else float(rise)


@inlined
def _seam(seams: NDArray[np.uint8], side: int, own: int, other: int) -> int:
    """The sides are the right, the left, below and above."""
    return seams[side >> 1, other, own] if side & 1 else seams[side >> 1, own, other]  # type: ignore[no-any-return]


@compiled
def _draw_cell(source: Source, canvas: Canvas, aims: Aims, cells: Ints) -> int:
    """Draw a cell to start from. Plain ground has little to gain, so it is mostly passed over."""
    stacks, cell = canvas.stacks, 0
    for _ in range(4):
        cell = int(cells[np.random.randint(len(cells))])
        if np.random.random() ** 2 * aims.counts[stacks[cell]] < 16:
            break
        for side, step in enumerate((1, -1, canvas.width, -canvas.width)):
            if _seam(source.seams, side, stacks[cell], stacks[cell + step]) >= _BROKEN:
                return cell
    return cell


@compiled
def _draw_origin(source: Source, canvas: Canvas, cell: int) -> int:
    """Draw a source cell to copy there: mostly one whose neighbour is the same as the cell's."""
    chance, (first, end), step = np.random.random(), canvas.alike[cell], 0
    if chance < 0.3 and first < end:
        return source.by_window[np.random.randint(first, end)]  # type: ignore[no-any-return]
    if chance < 0.7:
        side = np.random.randint(4)
        stack = canvas.stacks[cell + (1, -1, canvas.width, -canvas.width)[side]]
        step = (1, -1, source.width, -source.width)[side]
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
    stacks, width, origins, allowed, _ = canvas
    examples, tiles, seams = source.stacks, source.tiles, source.seams
    wanted, weights, ranks, copying = aims
    steps, source_steps = (1, -1, width, -width), (1, -1, source.width, -source.width)
    excess = tally(stacks, width, ranks, np.ones(len(stacks))) - wanted
    patch = np.empty((4 * _LARGEST_PATCH + 1, 4), np.int64)  # A cell, its origin, and what it was.
    queued, costs = np.full(len(stacks), -1), np.array([0, _SEEN_COST, _IMPLIED_COST, 0, 0])
    temperature = 0.0
    for move in range(moves):
        if move % 256 == 0:
            cooled = begin + (1 - begin) * move / moves
            costs[_BROKEN] = _FIRST_BROKEN_COST * (_LAST_BROKEN_COST / _FIRST_BROKEN_COST) ** cooled
            costs[_BROKEN + 1] = 3 * costs[_BROKEN]
            temperature = _FIRST_TEMPERATURE * (_LAST_TEMPERATURE / _FIRST_TEMPERATURE) ** cooled
        cell = _draw_cell(source, canvas, aims, cells)
        origin = _draw_origin(source, canvas, cell)
        if examples[origin] == OUTSIDE or not allowed[cell] >> tiles[examples[origin]] & 1:
            continue
        core = 1 + int(_LARGEST_CORE * np.random.random() ** 3)
        limit = 20 + int((_LARGEST_PATCH - 20) * np.random.random() ** 2)
        least, kept = -temperature * np.log(np.random.random()), 0
        patch[0, 0], patch[0, 1], queued[cell] = cell, origin, move
        size, found, rise, settled, has_changed = 0, 1, 0.0, 0.0, False
        # `settled` is the part of the rise that growing further is not likely to win back.
        while size < min(found, limit) and settled < least + 2 * costs[_BROKEN]:
            cell, origin = patch[size, 0], patch[size, 1]
            old, new, former = stacks[cell], examples[origin], origins[cell]
            patch[size, 2], patch[size, 3], size = old, former, size + 1
            if old != new:
                change = _recount(excess, weights, old, new)
                for side in range(4):
                    other = stacks[cell + steps[side]]
                    was, now = _pair(ranks, side, old, other), _pair(ranks, side, new, other)
                    rise += _recount(excess, weights, was, now)
                if copying[old] or copying[new]:
                    change += 2 * (copying[new] ** 2 * (origin == cell))
                    change -= 2 * (copying[old] ** 2 * (former == cell))
                    for down, across in _ECHOES:
                        other = cell + down * width + across
                        if 0 <= other < len(stacks):
                            twin = origins[other] - down * source.width - across
                            own = copying[new] * (twin == origin) - copying[old] * (twin == former)
                            change += own * copying[stacks[other]]
                stacks[cell], origins[cell], has_changed = new, origin, True
                rise, settled = rise + change, settled + change
            for side in range(4):
                other, onward = cell + steps[side], origin + source_steps[side]
                seam = _seam(seams, side, new, stacks[other])
                change = costs[seam] - costs[_seam(seams, side, old, stacks[other])]
                rise += change
                if queued[other] != move and (seam >= _BROKEN or found < core):
                    if (
                        examples[onward] != OUTSIDE
                        and allowed[other] >> tiles[examples[onward]] & 1
                    ):
                        patch[found, 0], patch[found, 1], queued[other] = other, onward, move
                        found += 1
                    else:
                        settled += change
            if has_changed and size >= min(core, found) and rise < least:
                least, kept = rise, size
        for undone in range(kept, size):
            cell, old = patch[undone, 0], patch[undone, 2]
            if (new := stacks[cell]) != old:
                _recount(excess, weights, new, old)
                for side in range(4):
                    other = stacks[cell + steps[side]]
                    was, now = _pair(ranks, side, old, other), _pair(ranks, side, new, other)
                    _recount(excess, weights, now, was)
            stacks[cell], origins[cell] = old, patch[undone, 3]
