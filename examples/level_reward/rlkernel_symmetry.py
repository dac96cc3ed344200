"""A reward for mirror-symmetric levels."""

from typing import Literal

import numpy as np

from rlkernel_pcgrl import LevelBatch


def score(batch: LevelBatch, axis: Literal["x", "y"] = "x") -> np.ndarray:
    """Pay 1 for an edit that makes a wall match its mirror image, and charge 1 for undoing that.

    The axis x mirrors left and right, and y top and bottom.
    """

    def unmatched(levels: np.ndarray) -> np.ndarray:
        walls = levels == batch.stats.game.legend.wall  # (B, height, width)
        return (walls & ~np.flip(walls, 2 if axis == "x" else 1)).sum((1, 2))

    return unmatched(batch.previous_levels) - unmatched(batch.levels)
