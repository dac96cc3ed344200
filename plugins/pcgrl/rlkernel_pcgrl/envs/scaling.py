"""How distances and statistics are brought into the range of a policy's inputs."""

import numpy as np

from rlkernel_pcgrl.arrays import Floats, Ints

LATEST_VERSION = 2
"""The ``input_version`` of a new policy."""
PER_MOVE = np.float32(1 / 12)
"""Distances are scaled alike at every size, as goals are in moves."""
DISTANCE_KNEE, STATISTIC_KNEE = 48, 36


def compress(values: Ints, knee: int, version: int | None) -> Floats:
    """Limit values of 0 or more. Up to ``knee`` they stay as they are.

    Version 1 clips them there. From version 2 they go on rising, so slowly that any 32-bit value
    times ``PER_MOVE`` stays within the observation space's bound of 10.
    """
    limited: Floats = np.minimum(values, knee, dtype=np.float32)
    if (version or 1) > 1:
        limited += 24 * np.log1p(np.log(np.maximum(values, knee, dtype=np.float32) / knee))
    return limited
