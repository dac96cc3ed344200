"""The penalty that RAPCG-MetaRL describes for unsolvable Sokoban levels."""

import attrs
from attrs.validators import ge

import rlkernel
from rlkernel_pcgrl.arrays import Floats
from rlkernel_pcgrl.batch import LevelBatch


@attrs.define
class Unsolvable:
    """Penalise each episode that ends on a level that is not known to be playable."""

    penalty: float = attrs.field(default=25.0, validator=ge(0))
    """The charge, in the units of `level_quality`."""

    @rlkernel.hookimpl
    def compute_reward(self, batch: LevelBatch) -> Floats:
        return -self.penalty * (batch.ended & ~batch.stats.playable)
