"""Making noise, and putting speech in it."""

from collections.abc import Sequence

import numpy as np

from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import spectra

SPEECH_LEVEL = -26.0
"""In dB: the loudness at which all speech is judged."""


def shaped(gains: Array, samples: int, generator: np.random.Generator) -> Array:
    """Steady noise, with amplitude ``gains`` from 0 Hz to half the sample rate."""
    return spectra.filtered(generator.standard_normal(samples, np.float32), gains)


def excerpt(audio: Array, samples: int, generator: np.random.Generator) -> Array:
    """A stretch from a random place, which loops if it reaches the end."""
    start = generator.integers(len(audio))
    first = audio[start : start + samples]
    return np.concatenate([first, np.resize(audio[: samples - len(first)], samples - len(first))])


def in_a_row(clips: Sequence[Array], rate: int, gap: float) -> Array:
    """Clips at one loudness, with ``gap`` seconds of silence before, between and after them."""
    silence = np.zeros(round(gap * rate), np.float32)
    level = [spectra.at_loudness(clip, rate, SPEECH_LEVEL) for clip in clips]
    return np.concatenate([silence, *(part for clip in level for part in (clip, silence))])


def with_noise(
    speech: Array, noise: Array, rate: int, snr: float, generator: np.random.Generator
) -> Array:
    """Add an excerpt of ``noise``, ``snr`` dB below ``SPEECH_LEVEL``."""
    stretch = excerpt(noise, len(speech), generator)
    return np.asarray(speech + spectra.at_loudness(stretch, rate, SPEECH_LEVEL - snr))
