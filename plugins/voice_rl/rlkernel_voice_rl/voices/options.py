"""Piper's part of a config."""

from typing import Literal

import attrs
from attrs.validators import ge, optional

from rlkernel_voice_rl.voices.voice import Voice


@attrs.frozen
class Piper:
    """Piper's voices: VITS models in ONNX, each with its JSON beside it."""

    tune: Literal["sound", "timing"] = "sound"
    """What learns: how each frame sounds, or how long each phoneme lasts. The other stays."""
    noise_scale: float | None = attrs.field(default=None, validator=optional(ge(0)))
    """Piper's knob of this name, for the tuned voice's JSON. By default, the original's."""
    noise_w: float | None = attrs.field(default=None, validator=optional(ge(0)))
    """Likewise. It changes the pace too, so length_scale is fitted to undo that."""

    def load(self, name: str, speaker: int | str | None) -> Voice:
        from rlkernel_voice_rl.voices.piper_files import PiperFiles

        files = PiperFiles.find(name)
        speaker_id = files.speaker_id(speaker)

        from rlkernel_voice_rl.voices.piper import PiperVoice

        return PiperVoice(self, files, speaker_id)
