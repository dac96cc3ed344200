import attrs
import numpy as np

import rlkernel
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.batch import AudioBatch
from rlkernel_voice_rl.metrics import intrusive


@attrs.frozen
class Fidelity:
    """The share of each clip's energy that is the reference's waveform, or else the estimate's.

    This is SI-SDR on a scale from 0 to 1. It keeps an enhancer from trading speech for a score.
    """

    @rlkernel.hookimpl
    def compute_reward(self, batch: AudioBatch) -> Array:
        if batch.reference is None:
            if batch.estimate is None:
                return np.zeros(len(batch.audio))
            batch = attrs.evolve(batch, reference=batch.estimate)
        return np.array([intrusive.explained_energy(*pair) for pair in batch.pairs()])
