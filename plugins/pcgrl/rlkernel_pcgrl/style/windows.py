"""The square windows of levels, and the distances between their distributions.

Comparing tile patterns by a divergence follows Lucas and Volz (2019).
"""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rlkernel_pcgrl.arrays import Floats, Ints, Levels, compiled

_BASE = np.uint64(0x9E3779B97F4A7C15)
_BUCKET_BITS = 14
"""A hash's bucket is the number in so many of its highest bits."""
_BUCKET_SHIFT = np.uint64(64 - _BUCKET_BITS)


@compiled
def hashes(level: Levels, side: int) -> NDArray[np.uint64]:
    """Return a 64-bit hash of each ``side`` × ``side`` window, at its top left cell."""
    height, width = max(0, level.shape[0] - side + 1), max(0, level.shape[1] - side + 1)
    runs = np.zeros((level.shape[0], width), np.uint64)
    for y in range(level.shape[0]):
        for step in range(side):
            for x in range(width):
                runs[y, x] = runs[y, x] * np.uint64(67) + np.uint64(level[y, x + step] + 2)
    out = np.zeros((height, width), np.uint64)
    for y in range(height):
        for step in range(side):
            for x in range(width):
                out[y, x] = (out[y, x] + runs[y + step, x]) * _BASE
                out[y, x] ^= out[y, x] >> np.uint64(29)
    return out


def pooled(levels: Iterable[Levels], side: int) -> NDArray[np.uint64]:
    return np.concatenate([hashes(np.ascontiguousarray(each), side).ravel() for each in levels])


class Distribution(NamedTuple):
    """How often each window occurs in some levels."""

    side: int
    hashes: NDArray[np.uint64]
    """In rising order."""
    shares: Floats
    firsts: Ints
    """Where each bucket begins in ``hashes``."""

    @classmethod
    def of(cls, levels: Iterable[Levels], side: int) -> Self:
        found, counts = np.unique(pooled(levels, side), return_counts=True)
        firsts = found.searchsorted(np.arange(1 << _BUCKET_BITS, dtype=np.uint64) << _BUCKET_SHIFT)
        return cls(side, found, counts / max(1, counts.sum()), firsts.astype(np.int32))

    def distance(self, levels: Iterable[Levels]) -> float:
        """Return the Jensen-Shannon divergence, in bits, from the pooled windows of ``levels``."""
        return divergence(self, indices(self, pooled(levels, self.side)))


@compiled
def indices(known: Distribution, windows: NDArray[np.uint64]) -> Ints:
    """Return each window's place in ``known``, or -1."""
    found = np.empty(len(windows), np.int64)
    for each, window in enumerate(windows):
        place = known.firsts[window >> _BUCKET_SHIFT]
        while place < len(known.hashes) and known.hashes[place] < window:
            place += 1
        found[each] = place if place < len(known.hashes) and known.hashes[place] == window else -1
    return found


@compiled
def counts(places: Ints, known: int) -> Floats:
    """Count each of the ``known`` windows among ``places``, which come from ``indices``."""
    found = np.zeros(known + 1)
    for place in places.ravel():
        found[place] += 1
    return found[:known]


@compiled
def divergence(known: Distribution, windows: Ints) -> float:
    """Return the Jensen-Shannon divergence between ``known`` and windows given by ``indices``."""
    total = 1.0  # It is 1 where no window is shared.
    for place, count in enumerate(counts(windows, len(known.shares))):
        if count:
            p, q = count / len(windows), known.shares[place]
            total += (p * np.log2(p / (p + q)) + q * np.log2(q / (p + q))) / 2
    return max(total, 0.0)


def share_copied(levels: Iterable[Levels], originals: Iterable[Levels], side: int = 12) -> float:
    """Return the share of the windows of ``levels`` that an original holds too, flips included."""
    flips = [each[::y, ::x] for each in originals for y in (1, -1) for x in (1, -1)]
    windows = pooled(levels, side)
    return float(np.isin(windows, pooled(flips, side)).mean()) if len(windows) else 0.0
