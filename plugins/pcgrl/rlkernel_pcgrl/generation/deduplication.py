"""Filters that reject duplicate and near-duplicate levels."""

import numpy as np

from rlkernel_pcgrl.arrays import Levels
from rlkernel_pcgrl.rules.tiles import Legend

MIN_DIFFERENCE = 0.1
"""A near copy differs in less than this share of the cells that the generator may fill."""


class DuplicateFilter:
    """Accepts each level once."""

    def __init__(self) -> None:
        self._seen: set[bytes] = set()

    def add(self, level: Levels) -> bool:
        is_new = level.tobytes() not in self._seen
        self._seen.add(level.tobytes())
        return is_new


class NearDuplicateFilter:
    """Rejects near-duplicates, up to reflection, rotation and equivalent tiles."""

    def __init__(self, legend: Legend, shape: tuple[int, int], free_cells: int) -> None:
        self._kinds = np.array([legend.index(t.like or t.name) for t in legend.tiles], np.int8)
        self._least_difference = MIN_DIFFERENCE * free_cells
        self._kept = np.empty((0, *shape), np.int8)

    def add(self, level: Levels) -> bool:
        kinds = self._kinds[level]
        views = [kinds, kinds[::-1], kinds[:, ::-1], kinds[::-1, ::-1]]
        if kinds.shape == kinds.T.shape:
            views += [view.T for view in views]
        for view in views:
            differences = np.count_nonzero(self._kept != view.copy(), axis=(1, 2))
            if (differences < self._least_difference).any():
                return False
        self._kept = np.concatenate([self._kept, kinds[None]])
        return True
