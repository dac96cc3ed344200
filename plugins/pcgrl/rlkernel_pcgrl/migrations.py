"""What runs of earlier formats did, so that they still open as they were trained."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

import rlkernel
from rlkernel_pcgrl.arrays import Levels


def former_split(maps: Sequence[Levels]) -> rlkernel.Splits[NDArray[np.intp]]:
    """Split start maps as a run of format 1 did. A part that got no map took them all."""
    parts = rlkernel.hold_out((each.tobytes().hex() for each in maps), (0.2, 1000), (0.1, 250))
    test, validation, train = (part if len(part) else np.arange(len(maps)) for part in parts)
    return rlkernel.Splits(train, validation, test)
