"""The cells that a walk cannot avoid, against blocking each in turn."""

import numpy as np
import pytest

from rlkernel_pcgrl.grid import dominators
from tools.pcgrl import plain


def only(cell, shape):
    mask = np.zeros((1, *shape), bool)
    mask[0][cell] = True
    return mask


@pytest.mark.parametrize("seed", range(20))
def test_a_dominator_is_a_cell_that_cuts_the_way_when_it_is_blocked(seed):
    rng = np.random.default_rng(seed)
    is_open, marked = rng.random((2, 6, 7)) < 0.7
    cells = [(y, x) for y, x in np.argwhere(is_open).tolist()]
    start = cells[rng.integers(len(cells))]
    reached = plain.distances(start, set(cells))
    without = {c: plain.distances(start, set(cells) - {c}) for c in reached if c != start}

    trees = dominators.trees(is_open[None], only(start, is_open.shape))
    (counts,) = dominators.count_passed(trees, marked[None], 1)
    for end in cells:
        cutting = {c for c in without if c != end and end in reached and end not in without[c]}
        (found,) = dominators.on_the_way(trees, only(end, is_open.shape))
        assert {(y, x) for y, x in np.argwhere(found).tolist()} == cutting
        assert counts[end] == sum(marked[cell] for cell in cutting)


def test_cells_that_are_too_near_each_other_count_as_one():
    corridor = np.ones((1, 1, 9), bool)
    trees = dominators.trees(corridor, only((0, 0), (1, 9)))
    assert dominators.count_passed(trees, corridor, 3).ravel().tolist() == [
        0,
        0,
        1,
        1,
        1,
        2,
        2,
        2,
        3,
    ]


def test_a_level_with_no_start_has_no_dominators():
    corridor = np.ones((1, 1, 9), bool)
    trees = dominators.trees(corridor, ~corridor)
    assert not dominators.on_the_way(trees, only((0, 8), (1, 9))).any()
    assert not dominators.count_passed(trees, corridor, 1).any()
