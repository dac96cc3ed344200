from typing import Any, ClassVar

import attrs
import numpy as np
from attrs.validators import ge, le, optional

import rlkernel
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import alignment
from rlkernel_voice_rl.batch import AudioBatch
from rlkernel_voice_rl.rewards.style import StyleReward

_SECONDS: Any = optional([ge(0.05), le(3)])


@attrs.frozen
class Pauses(StyleReward):
    """In each pause at a punctuation mark, minus the absolute log ratio of its length to a target.

    A mark with no target keeps its pauses as they are.
    """

    stage: ClassVar = "pauses"

    comma: float | None = attrs.field(default=None, validator=_SECONDS)
    """The seconds to pause at a comma."""
    semicolon: float | None = attrs.field(default=None, validator=_SECONDS)
    """At a semicolon, or at a dash (—), which Piper speaks as one."""
    colon: float | None = attrs.field(default=None, validator=_SECONDS)
    """At a colon."""
    sentence: float | None = attrs.field(default=None, validator=_SECONDS)
    """After a full stop, a question mark or an exclamation mark. Not after a title or initial."""

    @property
    def targets(self) -> dict[str, float]:
        return {kind: seconds for kind, seconds in attrs.asdict(self).items() if seconds}

    @rlkernel.hookimpl
    def compute_reward(self, batch: AudioBatch) -> Array:
        if batch.phonemes is None:
            raise rlkernel.InputError("pauses needs each phoneme's timing, as a Piper voice gives")
        scores, frame_rate = np.zeros(batch.shape), batch.sample_rate / batch.hop
        for row, phonemes in zip(scores, batch.phonemes, strict=True):
            for kind, seconds in self.targets.items():
                for start, end in alignment.pauses(phonemes, kind):
                    frames = slice(round(start * frame_rate), round(end * frame_rate))
                    row[frames] = -abs(np.log((end - start) / seconds))
        return scores
