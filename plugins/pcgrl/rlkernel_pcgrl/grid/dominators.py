"""Dominator trees: the cells that every walk from a start to another cell must pass through."""

from typing import NamedTuple

import numpy as np

from rlkernel_pcgrl.arrays import Flags, Ints, compiled

_NONE = -1


class Trees(NamedTuple):
    """One tree for each of ``B`` levels. Cells are numbered row by row."""

    parents: Ints
    """``(B, cells)``: the last cell, other than the start, that every walk to each must pass."""
    order: Ints
    """``(B, cells)``: the cells that can be reached, each after its parent, and then -1s."""


@compiled
def trees(is_open: Flags, start: Flags) -> Trees:
    """Return the trees from the first ``start`` cell of ``(B, height, width)`` levels.

    Moves go both ways, so dominators are cut vertices, as found by Hopcroft and Tarjan (1973).
    """
    batch, height, width = is_open.shape
    parents, order = np.full((2, batch, height * width), _NONE, np.int32)
    number, low, tried, before = np.empty((4, height * width), np.int32)
    for level in range(batch):
        cell = root = start[level].argmax()
        if not start[level].ravel()[root]:
            continue
        number[:], seen = _NONE, 1
        order[level, 0], number[root], low[root], tried[root], before[root] = root, 0, 0, 0, _NONE
        while cell != _NONE:
            if tried[cell] == 4:
                if cell != root:
                    low[before[cell]] = min(low[before[cell]], low[cell])
                cell = before[cell]
                continue
            down, across = ((0, 1), (1, 0), (0, -1), (-1, 0))[tried[cell]]
            tried[cell] += 1
            y, x = cell // width + down, cell % width + across
            if 0 <= y < height and 0 <= x < width and is_open[level, y, x]:
                other = y * width + x
                if number[other] == _NONE:
                    number[other] = low[other] = seen
                    order[level, seen], tried[other], before[other] = other, 0, cell
                    cell, seen = other, seen + 1
                else:
                    low[cell] = min(low[cell], number[other])
        for cell in order[level, 1:seen]:
            last = before[cell]
            is_cut = last != root and low[cell] >= number[last]
            parents[level, cell] = last if is_cut else parents[level, last]
    return Trees(parents, order)


@compiled
def on_the_way(found: Trees, end: Flags) -> Flags:
    """Return the ``(B, height, width)`` cells that every walk to the first ``end`` cell passes."""
    passed = np.zeros(found.parents.shape, np.bool_)
    for level, parents in enumerate(found.parents):
        cell = parents[end[level].argmax()] if end[level].any() else _NONE
        while cell != _NONE:
            passed[level, cell], cell = True, parents[cell]
    return passed.reshape(end.shape)


@compiled
def count_passed(found: Trees, marked: Flags, apart: int) -> Ints:
    """Count the ``marked`` cells that every walk to each cell passes, as ``(B, height, width)``.

    One is left out if it is less than ``apart`` rows and columns from the last that was counted.
    """
    counts, width = np.zeros_like(found.parents), marked.shape[2]
    for level in range(len(counts)):
        count, last = counts[level], np.full_like(counts[level], _NONE)
        for cell in found.order[level]:
            parent = found.parents[level, cell]
            if cell == _NONE or parent == _NONE:
                continue
            count[cell], last[cell] = count[parent], last[parent]
            y, x = parent // width, parent % width
            away = max(abs(y - last[cell] // width), abs(x - last[cell] % width))
            if marked[level, y, x] and (last[cell] == _NONE or away >= apart):
                count[cell] += 1
                last[cell] = parent
    return counts.reshape(marked.shape)
