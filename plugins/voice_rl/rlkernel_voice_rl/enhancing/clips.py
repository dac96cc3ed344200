"""Noisy clips, and the making of them from clean speech."""

from typing import Protocol

import attrs
import numpy as np

from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import noise, spectra
from rlkernel_voice_rl.enhancing import disguises
from rlkernel_voice_rl.enhancing.bands import RATE

SAMPLES = 2 * RATE
"""The most in a training clip."""

_HERTZ = np.linspace(0, RATE / 2, 257)
_PINK = 1 / np.sqrt(np.maximum(_HERTZ, 50))
_SPEECH_SHAPED = np.minimum(_HERTZ / 150, 1) / np.hypot(1, _HERTZ / 600)
_NOISES = ["speech-shaped", "pink", "pulsing", "babble"]
_TALKERS = 6


@attrs.frozen(eq=False)
class Clip:
    """Mono audio at the enhancer's rate."""

    noisy: Array
    clean: Array | None = None

    def reference(self) -> Array:
        assert self.clean is not None
        return self.clean


class Source(Protocol):
    """Clips from one split of a corpus."""

    def draw(self, generator: np.random.Generator) -> Clip:
        """A clip to train on, of at most ``SAMPLES``."""

    def cases(self) -> list[Clip]:
        """Each clip once, the same in every run."""


class Speech(Protocol):
    """Clean clips, in a list or on disk."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> Array: ...


@attrs.frozen(eq=False)
class Mixtures:
    """Clean speech in made noise."""

    speech: Speech

    def draw(self, generator: np.random.Generator) -> Clip:
        longer, kind = int(SAMPLES * disguises.HIGHEST_PITCH) + 2, generator.choice(_NOISES)
        speech = noise.excerpt(self._any(generator), longer, generator)
        clean = disguises.coloured(disguises.repitched(speech, SAMPLES, generator), generator)
        if kind == "babble":  # Or pitch alone would tell it from the speech.
            masker = disguises.repitched(self._noise(kind, longer, generator), SAMPLES, generator)
        else:
            masker = self._noise(kind, SAMPLES, generator)
        # Now and then there is hardly any speech, or hardly any noise.
        snr = generator.choice([generator.uniform(-5, 10), -30, 25], p=[0.9, 0.04, 0.06])
        return _mixed(clean, disguises.coloured(masker, generator), snr)

    def cases(self) -> list[Clip]:
        generator, clips = np.random.default_rng(0), []
        for index in range(len(self.speech)):
            clean = self.speech[index]
            masker = self._noise(generator.choice(_NOISES), len(clean), generator)
            clips.append(_mixed(clean, masker, generator.uniform(0, 5)))
        return clips

    def _any(self, generator: np.random.Generator) -> Array:
        return self.speech[int(generator.integers(len(self.speech)))]

    def _noise(self, kind: str, samples: int, generator: np.random.Generator) -> Array:
        if kind == "babble":
            talkers = [
                noise.excerpt(self._any(generator), samples, generator) for _ in range(_TALKERS)
            ]
            return np.asarray(sum(each[::-1] / (each.std() + spectra.TINY) for each in talkers))
        steady = noise.shaped(_PINK if kind == "pink" else _SPEECH_SHAPED, samples, generator)
        if kind != "pulsing":
            return steady
        turns = (
            generator.uniform(1, 6) * np.arange(samples, dtype=np.float32) / RATE
            + generator.random()
        )
        return np.asarray(steady * (1 + 0.8 * np.sin(2 * np.pi * turns)))


def _mixed(clean: Array, masker: Array, snr: float) -> Clip:
    """At a plain ratio of powers, as is usual in work on enhancement."""
    speech = clean * float(0.05 / (clean.std() + spectra.TINY))
    gain = float(0.05 * 10 ** (-snr / 20) / (masker.std() + spectra.TINY))
    return Clip(speech + gain * masker, speech)
