"""Filters that reject duplicate and near-duplicate levels."""

import collections
import math

import numpy as np

from rlkernel_pcgrl.arrays import Ints, Levels
from rlkernel_pcgrl.rules.tiles import Legend

MIN_DIFFERENCE = 0.1
"""A near copy differs in less than this share of the cells that the generator may fill."""
_RADIUS = 4


class DuplicateFilter:
    """Accepts each level once."""

    def __init__(self) -> None:
        self._seen: set[bytes] = set()

    def add(self, level: Ints) -> bool:
        is_new = level.tobytes() not in self._seen
        self._seen.add(level.tobytes())
        return is_new


class NearDuplicateFilter:
    """Rejects near-duplicates, up to reflection, rotation and equivalent tiles.

    A level is compared only with those that share a hash with it. The hashes are those of covering
    locality-sensitive hashing (Pagh, 2016), which misses no near copy: the cells are dealt into so
    many groups that a near copy differs in at most ``_RADIUS`` cells of one, and each group is
    hashed through masks of which one leaves out any such cells.
    """

    def __init__(self, legend: Legend, shape: tuple[int, int], free_cells: float) -> None:
        self._kinds = np.array([legend.index(t.like or t.name) for t in legend.tiles], np.int8)
        self._least_difference = MIN_DIFFERENCE * free_cells
        self._kept: list[Levels] = []
        self._buckets: dict[int, list[int]] = collections.defaultdict(list)
        rng, cells = np.random.default_rng(0), shape[0] * shape[1]
        groups = math.floor(self._least_difference) // (_RADIUS + 1) + 1
        self._cells = np.resize(rng.permutation(cells), (groups, -(-cells // groups)))
        is_repeat = np.arange(self._cells.size).reshape(self._cells.shape) >= cells
        # Any _RADIUS vectors of _RADIUS + 1 bits are orthogonal to some vector that is not zero.
        vectors = np.arange(1, 2 << _RADIUS)
        masks = np.bitwise_count(vectors[:, None] & np.resize(vectors, self._cells.shape[1])) % 2
        factors = rng.integers(1 << 48, size=(groups, *masks.shape))
        self._factors = factors * masks * ~is_repeat[:, None]

    def add(self, level: Levels) -> bool:
        kinds = self._kinds[level]
        views = [kinds, kinds[::-1], kinds[:, ::-1], kinds[::-1, ::-1]]
        if kinds.shape == kinds.T.shape:
            views += [view.T for view in views]
        for view in views:
            alike = {each for key in self._keys(view) for each in self._buckets.get(key, ())}
            if any(np.count_nonzero(self._kept[e] != view) < self._least_difference for e in alike):
                return False
        for key in self._keys(kinds):
            self._buckets[key].append(len(self._kept))
        self._kept.append(kinds)
        return True

    def _keys(self, level: Levels) -> list[int]:
        hashes = self._factors @ (level.take(self._cells) + 1)[..., None]
        keys: list[int] = hashes.ravel().tolist()
        return keys
