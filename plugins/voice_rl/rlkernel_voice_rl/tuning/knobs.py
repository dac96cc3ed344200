"""The baseline for a style: the inference settings that bring the original nearest to a target."""

from collections.abc import Sequence

import numpy as np

import rlkernel
from rlkernel_voice_rl import sentences
from rlkernel_voice_rl.audio import alignment
from rlkernel_voice_rl.rewards.pauses import Pauses
from rlkernel_voice_rl.rewards.pitch import Pitch
from rlkernel_voice_rl.rewards.speaking_rate import SpeakingRate
from rlkernel_voice_rl.rewards.style import StyleReward
from rlkernel_voice_rl.tuning import targets
from rlkernel_voice_rl.voices.voice import Knobs, Voice

_LENGTHS = np.geomspace(1 / 3, 3, 45).round(3)
_NOISES = 1, 0.5, 1.5
_NOISE_SENTENCES = 4  # Each must be spoken at every noise.
_MIN_GAIN = 0.5  # In semitones. On so few sentences, a smaller gain is chance.


def nearest(
    reward: StyleReward, voice: Voice, texts: Sequence[str], spoken: Sequence[str]
) -> Knobs:
    """Choose on ``texts``, for one reward alone: the noise for pitch, or else the length."""
    rate = voice.sample_rate
    if isinstance(reward, Pitch):
        texts, spoken = texts[:_NOISE_SENTENCES], spoken[:_NOISE_SENTENCES]
        readings = [
            targets.Reading(texts, voice.speak_timed(spoken, None, Knobs(noise=each))[0], rate)
            for each in rlkernel.track(_NOISES, "Trying the voice's own settings")
        ]
        errors = [targets.pitch_error(reward, each, readings[0]) for each in readings]
        errors[0] -= _MIN_GAIN
        return Knobs(noise=_NOISES[int(np.argmin(np.nan_to_num(errors, nan=np.inf)))])
    lines = [voice.restage(voice.prepare(each), "pace", {}) for each in spoken]

    def error(length: float) -> float:
        takes = [line.render(line.choice.mean + np.log(length)) for line in lines]
        if isinstance(reward, SpeakingRate):
            minutes = sum(len(take.audio) for take in takes) / rate / 60
            return abs(sum(map(sentences.count_words, texts)) / minutes - reward.words_per_minute)
        assert isinstance(reward, Pauses)
        total = 0.0
        for kind, seconds in reward.targets.items():
            spans = [each for take in takes for each in alignment.pauses(take.phonemes or (), kind)]
            total += abs(float(np.diff(spans).mean()) - seconds) if spans else 0
        return total

    return Knobs(length=float(min([1, *_LENGTHS], key=error)))
