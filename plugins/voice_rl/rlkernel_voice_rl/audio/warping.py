"""Dynamic time warping (Sakoe and Chiba, 1978): which frames of two readings say the same thing."""

import numpy as np
import scipy.spatial

from rlkernel_voice_rl.arrays import Array


def align(first: Array, second: Array) -> Array:
    """Pair the frames of two ``(frames, features)`` arrays, and return the indices, ``(2, pairs)``.

    The path runs from the first frames to the last, and has the least total distance.
    """
    totals = np.full((len(first) + 1, len(second) + 1), np.inf)
    totals[0, 0] = 0
    for row, costs in enumerate(scipy.spatial.distance.cdist(first, second)):
        # Steps along a row add its costs, so the best place to enter it is a running minimum.
        sums, above = costs.cumsum(), np.minimum(totals[row, :-1], totals[row, 1:])
        totals[row + 1, 1:] = sums + np.minimum.accumulate(above + costs - sums)
    path = [(len(first), len(second))]
    while path[-1] != (1, 1):
        i, j = path[-1]
        path.append(min([(i - 1, j - 1), (i - 1, j), (i, j - 1)], key=totals.__getitem__))
    return np.asarray(np.transpose(path[::-1]) - 1)
