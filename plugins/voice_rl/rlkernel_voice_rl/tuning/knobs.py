"""The baseline for a style: the inference settings that bring the original voice nearest to it."""

from collections.abc import Sequence

import numpy as np

import rlkernel
from rlkernel_voice_rl.rewards.pitch import Pitch
from rlkernel_voice_rl.tuning import targets
from rlkernel_voice_rl.tuning.stages import Stages
from rlkernel_voice_rl.voices.voice import Knobs, StagedVoice

_LENGTHS = np.geomspace(1 / 3, 3, 45)
_NOISES = 1, 0, 0.5, 1.5


def nearest(
    stages: Stages, voice: StagedVoice, texts: Sequence[str], spoken: Sequence[str]
) -> Knobs:
    """Choose on ``texts``: the length for the pace or else the pauses, and the noise for pitch."""
    length, noise = 1.0, 1.0
    for stage in stages.learning:
        if stage.name in {"timing", "pace", "pauses"} and stage.is_style_alone:
            lines = [voice.restage(voice.prepare(each), "pace", {}) for each in spoken]
            totals = np.zeros(len(_LENGTHS))
            for text, line in zip(texts, lines, strict=True):
                actions = line.choice.mean + np.log(_LENGTHS)[:, None, None]
                totals += stages.score(stage, line, text, 0, actions).mean(1)
            length = float(_LENGTHS[totals.argmax()])
            break
    for term in stages.run.config.rewards.values():
        if isinstance(reward := term.instance, Pitch):
            readings = [
                targets.Reading(texts, voice.speak(spoken, knobs=Knobs(each)), voice.sample_rate)
                for each in rlkernel.track(_NOISES, "Trying the voice's own settings")
            ]
            errors = [targets.pitch_error(reward, each, readings[0]) for each in readings]
            noise = _NOISES[int(np.argmin(np.nan_to_num(errors, nan=np.inf)))]
    return Knobs(noise, length)
