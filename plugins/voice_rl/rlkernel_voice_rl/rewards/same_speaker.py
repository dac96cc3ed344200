import attrs
import numpy as np

import rlkernel
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.batch import AudioBatch
from rlkernel_voice_rl.metrics import speaker


@attrs.frozen
class SameSpeaker:
    """Speaker similarity: the cosine of each clip's embedding and its reference's, up to 1."""

    def __attrs_post_init__(self) -> None:
        if not speaker.is_installed():
            raise rlkernel.InputError(
                "same_speaker needs the extra `speaker`, which is built with a C compiler: "
                "pip install resemblyzer==0.1.4"
            )

    @rlkernel.hookimpl
    def compute_reward(self, batch: AudioBatch) -> Array:
        return np.array([speaker.similarity(*pair, batch.sample_rate) for pair in batch.pairs()])
