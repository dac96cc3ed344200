"""The reward ``level_style``, for the env ``styled``."""

import attrs
import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Floats
from rlkernel_pcgrl.batch import StyledBatch


@attrs.define
class LevelStyle:
    """Reward each edit that makes a level's terrain more like that of the game's examples."""

    @rlkernel.hookimpl
    def compute_reward(self, batch: StyledBatch) -> Floats:
        return np.log1p(batch.previous_style_cost) - np.log1p(batch.style_cost)
