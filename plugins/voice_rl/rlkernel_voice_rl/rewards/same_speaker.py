import attrs
import numpy as np

import rlkernel
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.batch import AudioBatch
from rlkernel_voice_rl.judges import speaker


@attrs.frozen
class SameSpeaker:
    """How much each clip sounds like the reference's speaker: a cosine, up to 1."""

    @rlkernel.hookimpl
    def compute_reward(self, batch: AudioBatch) -> Array:
        return np.array([speaker.similarity(*pair, batch.sample_rate) for pair in batch.pairs()])
