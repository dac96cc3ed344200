"""A reward for mirror-symmetric levels."""

from typing import Literal

import attrs
import numpy as np
from numpy.typing import NDArray

import rlkernel
from rlkernel_pcgrl import LevelBatch


@attrs.define
class Symmetry:
    """Pay 1 for an edit that makes a wall match its mirror image, and charge 1 for undoing that."""

    axis: Literal["x", "y"] = "x"
    """x mirrors left and right, and y top and bottom."""

    @rlkernel.hookimpl
    def compute_reward(self, batch: LevelBatch) -> NDArray[np.int_]:
        wall = batch.stats.game.legend.wall
        return self.unmatched(batch.previous_levels == wall) - self.unmatched(batch.levels == wall)

    def unmatched(self, walls: NDArray[np.bool_]) -> NDArray[np.int_]:
        """How many of each level's ``(B, height, width)`` walls have no mirror image."""
        mirrored = np.flip(walls, 2 if self.axis == "x" else 1)
        return np.asarray((walls & ~mirrored).sum((1, 2)))
