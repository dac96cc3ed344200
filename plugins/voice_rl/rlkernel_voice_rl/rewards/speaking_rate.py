from typing import ClassVar

import attrs
import numpy as np
from attrs.validators import gt

import rlkernel
from rlkernel_voice_rl import sentences
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.batch import AudioBatch
from rlkernel_voice_rl.rewards.style import StyleReward


@attrs.frozen
class SpeakingRate(StyleReward):
    """Minus the absolute log ratio of each clip's speaking rate to a target."""

    stage: ClassVar = "pace"

    words_per_minute: float = attrs.field(default=180.0, validator=gt(0))
    """The target rate. Punctuation is not counted as words, and pauses count as time."""

    @rlkernel.hookimpl
    def compute_reward(self, batch: AudioBatch) -> Array:
        if batch.text is None:
            raise rlkernel.InputError("speaking_rate needs each clip's text, so it is for voices")
        minutes = batch.lengths / batch.sample_rate / 60
        pace = sentences.count_words(batch.text) / minutes
        return np.asarray(-abs(np.log(pace / self.words_per_minute)))
