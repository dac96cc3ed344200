"""The action spaces of a Piper voice: its latents, and its durations."""

import functools
from collections.abc import Callable, Mapping

import attrs
import numpy as np

from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio.alignment import Phoneme
from rlkernel_voice_rl.rl.actor import Choice
from rlkernel_voice_rl.voices.piper.split_model import Encoding, SplitModel, frames
from rlkernel_voice_rl.voices.piper.titles import Titles
from rlkernel_voice_rl.voices.voice import Take

_SOUND_NOISE = 0.667  # The noise_scale at which Piper's voices are made to be sampled.
_TIMING_NOISE = 0.25
_MAX_LOG_FRAMES = 6  # So that a run that diverges does not ask for hours of audio.
_PAD = "_"


@attrs.frozen(eq=False)
class Renderer:
    """What a voice's lines share: its decoder, and how its tokens become time."""

    split_model: SplitModel
    symbols: Mapping[int, str]
    sample_rate: int
    length_scale: float
    titles: Titles

    def durations(self, encoding: Encoding) -> Array:
        return frames(np.minimum(encoding.log_durations, _MAX_LOG_FRAMES), self.length_scale)

    def phonemes(self, ids: Array, durations: Array, start: float = 0) -> list[Phoneme]:
        """Time each symbol, given each token's frames.

        Padding belongs to the symbol before it, but after a space it is the next word's onset.
        """
        ends = start + durations.cumsum() * self.split_model.hop / self.sample_rate
        symbols = np.array([self.symbols.get(number, _PAD) for number in ids.tolist()])
        firsts = np.union1d(np.flatnonzero(symbols != _PAD), [0])
        lasts = np.where(symbols[firsts] == " ", firsts, np.append(firsts[1:], len(ids)) - 1)
        times, is_title = [start, *ends[lasts].tolist()], self.titles.find(ids)[firsts] > 0
        return [*map(Phoneme, symbols[firsts].tolist(), times, times[1:], is_title.tolist())]


@attrs.frozen(eq=False)
class SoundLine:
    """A sentence whose steps are frames, and whose actions are the model's own latents."""

    renderer: Renderer
    encoding: Encoding
    with_reference: bool = True

    @property
    def choice(self) -> Choice:
        encoding = self.encoding
        tokens = np.arange(len(encoding.mean)).repeat(self.renderer.durations(encoding))
        std = _SOUND_NOISE * np.exp(encoding.log_std[tokens])
        return Choice(encoding.states[tokens], encoding.mean[tokens], std)

    @functools.cached_property
    def reference(self) -> Array:
        return self.renderer.split_model.decode(self.choice.mean)

    def render(self, actions: Array) -> Take:
        renderer = self.renderer
        audio = renderer.split_model.decode(actions)
        phonemes = renderer.phonemes(self.encoding.ids, renderer.durations(self.encoding))
        reference = self.reference if self.with_reference else audio
        return Take(audio, reference, np.arange(len(actions)), phonemes)


@attrs.frozen(eq=False)
class TimingLine:
    """A sentence whose steps are tokens, and whose actions are their log durations."""

    renderer: Renderer
    encoding: Encoding
    states: Array
    """What the policy sees of each token, ``(tokens, features)``."""
    finish: Callable[[Encoding], Encoding] = lambda encoding: encoding
    """Applies the stages that come after this one."""
    reach: float = 2.0
    """The most by which an action may change a log duration."""
    silent: bool = False
    """Whether to skip the decoder, which is nearly all of the work, and give zeros for audio."""

    @property
    def choice(self) -> Choice:
        mean = self.encoding.log_durations
        return Choice(self.states, mean, np.full_like(mean, _TIMING_NOISE))

    def render(self, actions: Array) -> Take:
        usual, model = self.encoding.log_durations, self.renderer.split_model
        chosen = usual + np.clip(actions - usual, -self.reach, self.reach)
        encoding = self.finish(attrs.evolve(self.encoding, log_durations=chosen))
        durations = self.renderer.durations(encoding)
        tokens = np.arange(len(actions)).repeat(durations)
        if self.silent:
            audio = np.zeros(len(tokens) * model.hop, np.float32)
        else:
            audio = model.decode(encoding.mean[tokens])
        return Take(audio, audio, tokens, self.renderer.phonemes(encoding.ids, durations))
