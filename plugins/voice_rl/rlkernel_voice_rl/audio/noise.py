"""Generating noise, and mixing it with speech."""

from collections.abc import Sequence

import numpy as np

from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import spectra

SPEECH_LEVEL = -26.0
"""The loudness in dB at which all speech is evaluated."""


def shaped(gains: Array, samples: int, rng: np.random.Generator) -> Array:
    """Generate stationary noise, with amplitude ``gains`` from 0 Hz to half the sample rate."""
    return spectra.filtered(rng.standard_normal(samples, np.float32), gains)


def excerpt(audio: Array, samples: int, rng: np.random.Generator) -> Array:
    """Take a random crop, which loops if it reaches the end."""
    start = rng.integers(len(audio))
    first = audio[start : start + samples]
    return np.concatenate([first, np.resize(audio[: samples - len(first)], samples - len(first))])


def concatenate(clips: Sequence[Array], rate: int, gap: float) -> Array:
    """Join clips at one loudness, with ``gap`` seconds of silence around and between them."""
    silence = np.zeros(round(gap * rate), np.float32)
    level = [spectra.normalise_loudness(clip, rate, SPEECH_LEVEL) for clip in clips]
    return np.concatenate([silence, *(part for clip in level for part in (clip, silence))])


def add_noise(
    speech: Array, noise: Array, rate: int, snr: float, rng: np.random.Generator
) -> Array:
    """Add an excerpt of ``noise``, ``snr`` dB below ``SPEECH_LEVEL``."""
    segment = excerpt(noise, len(speech), rng)
    return np.asarray(speech + spectra.normalise_loudness(segment, rate, SPEECH_LEVEL - snr))
