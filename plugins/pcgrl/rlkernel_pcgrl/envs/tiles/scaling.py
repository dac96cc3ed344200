"""How distances and statistics are brought into the range of a policy's inputs."""

import numpy as np

from rlkernel_pcgrl.arrays import Floats, Ints, compiled

PER_MOVE = np.float32(1 / 12)
"""Distances are scaled alike at every size, as goals are in moves."""
DISTANCE_KNEE, STATISTIC_KNEE = 48, 36


def compress(values: Ints, knee: int, clip: bool) -> Floats:
    """Limit values of 0 or more. Up to ``knee`` they stay as they are.

    Past it, unless they are clipped, they go on rising, so slowly that any 32-bit value times
    ``PER_MOVE`` stays within the observation space's bound of 10.
    """
    limited = values.astype(np.float32, order="C")
    _bend(limited.reshape(-1), knee, 0 if clip else 24)
    return limited


@compiled
def _bend(values: Floats, knee: int, slope: int) -> None:
    for index in range(len(values)):
        if values[index] > knee:
            values[index] = knee + slope * np.log1p(np.log(values[index] / knee))
