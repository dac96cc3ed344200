import attrs
import numpy as np

import rlkernel
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.batch import AudioBatch


@attrs.frozen
class SpeechQuality:
    """Each clip's mean opinion score (MOS), from 1 to 5, as DNSMOS predicts it."""

    pesq: bool = False
    """Where there is a reference, use PESQ against it instead, which is much cheaper."""

    @rlkernel.hookimpl
    def compute_reward(self, batch: AudioBatch) -> Array:
        from rlkernel_voice_rl.metrics import dnsmos, intrusive

        if self.pesq and batch.reference is not None:
            return np.array([intrusive.pesq(*pair, batch.sample_rate) for pair in batch.pairs()])
        return np.array([dnsmos.overall(clip, batch.sample_rate) for clip in batch.clips()])
