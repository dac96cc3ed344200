from typing import ClassVar

import attrs
import numpy as np
from attrs.validators import ge, le

import rlkernel
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.batch import AudioBatch
from rlkernel_voice_rl.metrics import pitch
from rlkernel_voice_rl.rewards.style import StyleReward

_MAX_ERROR = 16  # In semitones.
_MAX_SPREAD = 2  # A sample that is further from the others is more likely the tracker's error.
# An error in range moves most frames far less than one in level does, so it is magnified.
_RANGE_GAIN = 7
_SCALE = 72  # At an error of three semitones, the reward then falls by 1 for each octave.


@attrs.frozen
class Pitch(StyleReward):
    """Minus each frame's squared distance from a contour with the pitch that was asked for.

    That contour is the samples' own mean one, moved and scaled to the wanted level and range. So
    the voice keeps its own intonation, and the reward stops pushing once both are reached.
    """

    stage: ClassVar = "sound"

    semitones: float = attrs.field(default=0.0, validator=[ge(-12), le(12)])
    """How far to move the median pitch from the original's. A style takes up to 10."""
    range: float = attrs.field(default=1.0, validator=[ge(0), le(3)])
    """The pitch range, as a multiple of the original's: below 1 is calmer, and above livelier."""

    @rlkernel.hookimpl
    def compute_reward(self, batch: AudioBatch) -> Array:
        if batch.original is None:
            raise rlkernel.InputError("pitch compares with the original voice, so it is for voices")
        contours = pitch.semitones(batch.pitch())
        original = pitch.track(batch.original, batch.sample_rate, batch.hop)
        level, span = np.mean([*map(pitch.level_and_range, contours)], axis=0)
        usual_level, usual_span = pitch.level_and_range(pitch.semitones(original))
        mean = contours.mean(0)  # NaN unless every sample is voiced.
        if not (span > 0 and usual_span > 0 and np.isfinite(mean).any()):
            return np.zeros(batch.shape)
        # Over the mean of the two spans: dividing by the samples' own, a noisy one, is biased.
        wanted_span = self.range * usual_span
        stretch = 1 + _RANGE_GAIN * (wanted_span - span) / ((wanted_span + span) / 2)
        wanted = usual_level + self.semitones + stretch * (mean - level)
        shared = np.clip(mean - wanted, -_MAX_ERROR, _MAX_ERROR)
        # Squared, so that the highest and lowest frames, which set the range, are pushed the most.
        costs = (shared + np.clip(contours - mean, -_MAX_SPREAD, _MAX_SPREAD)) ** 2
        # Other frames score the average, so that the voice gains nothing by whispering.
        return np.asarray(-np.nan_to_num(costs, nan=np.nanmean(costs)) / _SCALE)
