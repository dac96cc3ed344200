"""Noisy clips, and the making of them from clean speech."""

import functools
from collections.abc import Callable
from typing import Protocol

import attrs
import numpy as np

from rlkernel_voice_rl.arrays import Array, generator_of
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
_GUISES = 1024  # Disguised clips to keep (130 MB), since one costs more than to learn from it.
_GUISES_A_CLIP = 4  # Enough to cover a clip. Speech with more clips than that allows is not kept.


@attrs.frozen(eq=False)
class Clip:
    """Mono audio at the enhancer's rate."""

    noisy: Array
    clean: Array | None = None
    estimate: Array | None = None
    """Of the clean speech, where that is unknown."""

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


class Mixtures:
    """Clean speech in made noise."""

    def __init__(self, speech: Speech) -> None:
        self.speech = speech
        self._guise = functools.lru_cache(_GUISES)(self._disguise)

    def draw(self, generator: np.random.Generator) -> Clip:
        def talker() -> Array:
            return self._guise(int(generator.integers(_GUISES)))

        covered = len(self.speech) * _GUISES_A_CLIP <= _GUISES
        speaker = talker() if covered else self._disguise(int(generator.integers(2**32)))
        speech = noise.excerpt(speaker, SAMPLES, generator)
        masker = _noise(talker, SAMPLES, generator)
        # Now and then there is hardly any speech, or hardly any noise.
        snr = generator.choice([generator.uniform(-5, 10), -30, 25], p=[0.92, 0.04, 0.04])
        clean, masker = (spectra.filtered(x, disguises.colour(generator)) for x in (speech, masker))
        return _mixed(clean, masker, snr)

    def cases(self) -> list[Clip]:
        generator, clips = np.random.default_rng(0), []

        def talker() -> Array:
            return self.speech[int(generator.integers(len(self.speech)))]

        for index in range(len(self.speech)):
            clean = self.speech[index]
            masker = _noise(talker, len(clean), generator)
            clips.append(_mixed(clean, masker, generator.uniform(0, 5)))
        return clips

    def _disguise(self, number: int) -> Array:
        clip = self.speech[number % len(self.speech)]
        return disguises.disguised(clip, SAMPLES, generator_of(f"guise {number}"))


def _noise(talker: Callable[[], Array], samples: int, generator: np.random.Generator) -> Array:
    """One of the kinds, at random. ``talker`` gives a clip of speech at each call."""
    kind = generator.choice(_NOISES)
    if kind == "babble":
        talkers = [noise.excerpt(talker(), samples, generator) for _ in range(_TALKERS)]
        return np.asarray(sum(each[::-1] / (each.std() + spectra.TINY) for each in talkers))
    steady = noise.shaped(_PINK if kind == "pink" else _SPEECH_SHAPED, samples, generator)
    if kind != "pulsing":
        return steady
    seconds = np.arange(samples, dtype=np.float32) / RATE
    turns = generator.uniform(1, 6) * seconds + generator.random()
    return np.asarray(steady * (1 + 0.8 * np.sin(2 * np.pi * turns)))


def _mixed(clean: Array, masker: Array, snr: float) -> Clip:
    """At a plain ratio of powers, as is usual in work on enhancement."""
    speech = clean * float(0.05 / (clean.std() + spectra.TINY))
    gain = float(0.05 * 10 ** (-snr / 20) / (masker.std() + spectra.TINY))
    return Clip(speech + gain * masker, speech)
