"""The component ``piper``, with its options."""

from typing import Literal

import attrs
from attrs.validators import ge, optional

from rlkernel_voice_rl.voices.voice import Voice


@attrs.frozen
class Piper:
    """Piper's voices: VITS models in ONNX, each with its JSON beside it."""

    tune: Literal["sound", "timing", "both"] = "sound"
    """What rewards train: how each frame sounds, how long each phoneme lasts, or both. Whatever
    this says, pitch trains the sound, and pauses and speaking_rate the timing."""
    noise_scale: float | None = attrs.field(default=None, validator=optional(ge(0)))
    """Piper's inference setting, for the tuned voice's JSON. By default, the original's."""
    noise_w: float | None = attrs.field(default=None, validator=optional(ge(0)))
    """The same for Piper's duration noise. length_scale is fitted so that the pace stays."""

    def load(self, name: str, speaker: int | str | None) -> Voice:
        from rlkernel_voice_rl.voices.piper.files import PiperFiles

        files = PiperFiles.find(name)
        speaker_id = files.speaker_id(speaker)

        from rlkernel_voice_rl.voices.piper.voice import PiperVoice

        return PiperVoice(files, speaker_id, self.tune, self.noise_scale, self.noise_w)
