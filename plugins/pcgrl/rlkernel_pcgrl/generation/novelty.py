"""Telling a new level from a copy of one already kept."""

import numpy as np

from rlkernel_pcgrl.arrays import Levels
from rlkernel_pcgrl.games.tiles import Legend

NEAR = 0.1
"""A near copy differs in less than this share of the cells that the generator may fill."""


class Distinct:
    """Admits each level once."""

    def __init__(self) -> None:
        self._seen: set[bytes] = set()

    def admit(self, level: Levels) -> bool:
        is_new = level.tobytes() not in self._seen
        self._seen.add(level.tobytes())
        return is_new


class Dissimilar:
    """Admits no near copy, be it mirrored, turned, or with tiles that the rules hold alike."""

    def __init__(self, legend: Legend, shape: tuple[int, int], free_cells: int) -> None:
        self._kinds = np.array([legend.index(t.like or t.name) for t in legend.tiles], np.int8)
        self._least_difference = NEAR * free_cells
        self._kept = np.empty((0, *shape), np.int8)

    def admit(self, level: Levels) -> bool:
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
