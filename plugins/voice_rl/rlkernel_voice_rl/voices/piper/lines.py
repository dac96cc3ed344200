"""The two action spaces of a Piper voice: its latents and its durations."""

import functools

import attrs
import numpy as np

from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.rl.actor import Choice
from rlkernel_voice_rl.voices.piper.split_model import Encoding, SplitModel, frames
from rlkernel_voice_rl.voices.voice import Take

_SOUND_NOISE = 0.667  # The noise_scale at which Piper's voices are made to be sampled.
_TIMING_NOISE = 0.25


@attrs.frozen(eq=False)
class SoundLine:
    """A sentence whose steps are frames, and whose actions are the model's own latents."""

    split_model: SplitModel
    encoding: Encoding
    length_scale: float

    @property
    def choice(self) -> Choice:
        encoding = self.encoding
        tokens = np.arange(len(encoding.mean)).repeat(
            frames(encoding.log_durations, self.length_scale)
        )
        std = _SOUND_NOISE * np.exp(encoding.log_std[tokens])
        return Choice(encoding.states[tokens], encoding.mean[tokens], std)

    @functools.cached_property
    def reference(self) -> Array:
        return self.split_model.decode(self.choice.mean)

    def render(self, actions: Array) -> Take:
        return Take(self.split_model.decode(actions), self.reference, np.arange(len(actions)))


@attrs.frozen(eq=False)
class TimingLine:
    """A sentence whose steps are tokens, and whose actions are their log durations."""

    split_model: SplitModel
    encoding: Encoding
    length_scale: float

    @property
    def choice(self) -> Choice:
        mean = self.encoding.log_durations
        return Choice(self.encoding.states, mean, np.full_like(mean, _TIMING_NOISE))

    def render(self, actions: Array) -> Take:
        # Bounded, so that a run that diverges does not ask for hours of audio.
        reach = np.clip(actions - self.encoding.log_durations, -2, 2)
        durations = frames(self.encoding.log_durations + reach, self.length_scale)
        tokens = np.arange(len(actions)).repeat(durations)
        audio = self.split_model.decode(self.encoding.mean[tokens])
        return Take(audio, audio, tokens)
