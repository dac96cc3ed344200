"""Noisy clips, and mixing them from clean speech and synthetic noise."""

import functools
from collections.abc import Callable, Sequence
from typing import Protocol

import attrs
import numpy as np

import rlkernel
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import noise, spectra
from rlkernel_voice_rl.batch import AudioBatch
from rlkernel_voice_rl.enhancing.bands import HOP, RATE
from rlkernel_voice_rl.enhancing.data import augmentation

SAMPLES = 2 * RATE
"""The maximum length of a training clip."""

_HERTZ = np.linspace(0, RATE / 2, 257)
_PINK = 1 / np.sqrt(np.maximum(_HERTZ, 50))
_SPEECH_SHAPED = np.minimum(_HERTZ / 150, 1) / np.hypot(1, _HERTZ / 600)
_NOISES = ["speech-shaped", "pink", "pulsing", "babble"]
_TALKERS = 6
_NOISES_PER_CLIP = 4
_CACHED_AUGMENTATIONS = 1024  # 130 MB. Augmenting a clip costs more than training on it.
_AUGMENTATIONS_PER_CLIP = 4  # Enough to cover a clip. A larger corpus bypasses the cache.


@attrs.frozen(eq=False)
class Clip:
    """Mono audio at the enhancer's rate."""

    noisy: Array
    clean: Array | None = None
    estimate: Array | None = None
    """The clean speech as the base estimates it."""
    text: str | None = None
    language: str = "en"

    def reference(self) -> Array:
        assert self.clean is not None
        return self.clean

    def batch(self, enhanced: Array, seed: int, actions: Array | None = None) -> AudioBatch:
        """Make the rewards' input for an enhanced version of this clip."""
        return AudioBatch(
            audio=enhanced[None],
            reference=None if self.clean is None else self.clean[None],
            estimate=None if self.estimate is None else self.estimate[None],
            lengths=np.array([len(enhanced)]),
            sample_rate=RATE,
            hop=HOP,
            seed=seed,
            text=self.text,
            language=self.language,
            actions=None if actions is None else actions[None],
        )


class Source(Protocol):
    """Clips from one split of a corpus."""

    def draw(self, rng: np.random.Generator) -> Clip:
        """Sample a training clip of at most ``SAMPLES``."""

    @property
    def examples(self) -> int:
        """How many whole training clips ``example`` has."""

    def example(self, number: int) -> Clip:
        """Return a whole clip, with its text if that is known. It is the same at every call."""

    def cases(self) -> list[Clip]:
        """Return each clip once, the same in every run, for validation or testing."""


class Speech(Protocol):
    """Clean clips, in a list or on disk."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> Array: ...


class Mixtures:
    """Clean speech mixed with synthetic noise."""

    def __init__(
        self, speech: Speech, texts: Sequence[str | None] = (), language: str = "en"
    ) -> None:
        self.speech, self.texts, self.language = speech, texts, language
        self._cached = functools.lru_cache(_CACHED_AUGMENTATIONS)(self._augment)

    def draw(self, rng: np.random.Generator) -> Clip:
        def talker() -> Array:
            return self._cached(int(rng.integers(_CACHED_AUGMENTATIONS)))

        covered = len(self.speech) * _AUGMENTATIONS_PER_CLIP <= _CACHED_AUGMENTATIONS
        speaker = talker() if covered else self._augment(int(rng.integers(2**32)))
        speech = noise.excerpt(speaker, SAMPLES, rng)
        masker = _noise(talker, SAMPLES, rng)
        # Now and then there is hardly any speech, or hardly any noise.
        snr = rng.choice([rng.uniform(-5, 10), -30, 25], p=[0.92, 0.04, 0.04])
        clean, masker = (
            spectra.filtered(x, augmentation.random_equaliser(rng)) for x in (speech, masker)
        )
        return attrs.evolve(_mix(clean, masker, snr), language=self.language)

    @property
    def examples(self) -> int:
        return len(self.speech) * _NOISES_PER_CLIP

    def example(self, number: int) -> Clip:
        return self._whole(number % len(self.speech), rlkernel.derive_rng("example", number))

    def cases(self) -> list[Clip]:
        rng, indices = np.random.default_rng(0), range(len(self.speech))
        return [self._whole(i, rng) for i in rlkernel.track(indices, "Mixing speech and noise")]

    def _whole(self, index: int, rng: np.random.Generator) -> Clip:
        def talker() -> Array:
            return self.speech[int(rng.integers(len(self.speech)))]

        clean = self.speech[index]
        clip = _mix(clean, _noise(talker, len(clean), rng), rng.uniform(0, 5))
        text = self.texts[index] if self.texts else None
        return attrs.evolve(clip, text=text, language=self.language)

    def _augment(self, number: int) -> Array:
        clip = self.speech[number % len(self.speech)]
        return augmentation.perturb_speaker(clip, SAMPLES, rlkernel.derive_rng(f"guise {number}"))


def _noise(talker: Callable[[], Array], samples: int, rng: np.random.Generator) -> Array:
    """Generate noise of a random kind. ``talker`` gives a clip of speech at each call."""
    kind = rng.choice(_NOISES)
    if kind == "babble":
        talkers = [noise.excerpt(talker(), samples, rng) for _ in range(_TALKERS)]
        return np.asarray(sum(each[::-1] / (each.std() + spectra.EPSILON) for each in talkers))
    steady = noise.shaped(_PINK if kind == "pink" else _SPEECH_SHAPED, samples, rng)
    if kind != "pulsing":
        return steady
    seconds = np.arange(samples, dtype=np.float32) / RATE
    turns = rng.uniform(1, 6) * seconds + rng.random()
    return np.asarray(steady * (1 + 0.8 * np.sin(2 * np.pi * turns)))


def _mix(clean: Array, masker: Array, snr: float) -> Clip:
    """Mix at an unweighted SNR, as is usual in speech enhancement."""
    speech = clean * float(0.05 / (clean.std() + spectra.EPSILON))
    gain = float(0.05 * 10 ** (-snr / 20) / (masker.std() + spectra.EPSILON))
    return Clip(speech + gain * masker, speech)
