"""Spectra, loudness and equalisers."""

import functools
from collections.abc import Sequence

import numpy as np
import scipy.fft
import soxr

from rlkernel_voice_rl.arrays import Array

EPSILON = 1e-12
"""Added to denominators, so that silence does not divide by zero."""

# ITU-R BS.1770's two biquads at 48 kHz, a high shelf and a high-pass: (numerator, denominator).
_K_WEIGHTING = [
    ([1.53512486, -2.69169619, 1.19839281], [1.0, -1.69065929, 0.73248077]),
    ([1.0, -2.0, 1.0], [1.0, -1.99004745, 0.99007225]),
]
_HOP = 256


def resample(audio: Array, rate: float, to: float) -> Array:
    return audio if rate == to else np.asarray(soxr.resample(audio, rate, to))


def frequencies(rate: int, hop: int) -> Array:
    return np.fft.rfftfreq(2 * hop, 1 / rate)


def power(audio: Array, hop: int) -> Array:
    """Compute a power spectrogram, ``(..., frames, hop + 1)``. Windows are centred on the hops."""
    edges = (hop // 2, hop - hop // 2 + -audio.shape[-1] % hop)
    wide = np.pad(audio, [(0, 0)] * (audio.ndim - 1) + [edges])
    windows = np.lib.stride_tricks.sliding_window_view(wide, 2 * hop, axis=-1)[..., ::hop, :]
    taper = np.hanning(2 * hop + 1)[:-1].astype(np.float32)
    return np.asarray(np.abs(scipy.fft.rfft(windows * taper)) ** 2)


@functools.cache
def loudness_weights(rate: int, hop: int) -> Array:
    """Return weights, ``(bins,)``, that sum a frame of ``power`` to its K-weighted mean square."""
    turns = np.exp(2j * np.pi * np.minimum(frequencies(rate, hop), 24_000) / 48_000)
    responses = [
        np.polyval(above, turns) / np.polyval(below, turns) for above, below in _K_WEIGHTING
    ]
    return np.asarray(np.abs(np.prod(responses, axis=0)) ** 2 / (0.75 * hop**2), np.float32)


def normalise_loudness(audio: Array, rate: int, decibels: float) -> Array:
    """Scale a clip to a K-weighted level, as in BS.1770 but with no gate."""
    level = power(audio, _HOP).mean(0) @ loudness_weights(rate, _HOP)
    return audio * float(np.sqrt(10 ** (decibels / 10) / (level + EPSILON)))


def long_term_spectrum(clips: Sequence[Array]) -> Array:
    """Average the clips' power spectra, each scaled to a sum of one, into ``(bins,)``."""
    each = np.stack([power(clip, _HOP).mean(0) for clip in clips])
    return np.asarray((each / (each.sum(1, keepdims=True) + EPSILON)).mean(0))


def filtered(audio: Array, gains: Array) -> Array:
    """Apply amplitude gains that are spread evenly from 0 Hz to half the sample rate."""
    size = scipy.fft.next_fast_len(len(audio) + 2 * _HOP, real=True)
    spectrum = scipy.fft.rfft(audio, size)
    spectrum *= np.interp(np.linspace(0, 1, len(spectrum)), np.linspace(0, 1, len(gains)), gains)
    return np.asarray(scipy.fft.irfft(spectrum, size)[: len(audio)], np.float32)


def equalised(clips: Sequence[Array], like: Sequence[Array]) -> list[Array]:
    """Apply the one fixed filter that gives ``clips`` the long-term spectrum of ``like``."""
    return with_spectrum(clips, long_term_spectrum(like))


def with_spectrum(clips: Sequence[Array], spectrum: Array) -> list[Array]:
    gains = np.sqrt((spectrum + EPSILON) / (long_term_spectrum(clips) + EPSILON))
    return [filtered(clip, gains) for clip in clips]
