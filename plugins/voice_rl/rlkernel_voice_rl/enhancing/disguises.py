"""Making one voice stand for many, so that an enhancer learns speech and not a speaker."""

import numpy as np
import scipy.ndimage
import torch

from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import noise, spectra
from rlkernel_voice_rl.enhancing.bands import HOP, RATE

_PITCHES = 0.4, 1.2  # As factors: the lowest takes a woman's voice to a deep man's.
_PACES = 0.9, 1.35
_FORMANT_SHARES = 0.05, 0.35  # Between speakers, formants differ far less than pitch does.
_ENVELOPE_BINS = 9
_GRAIN, _LEEWAY = 256, 128  # In samples.

_KNOTS = [0, 200, 500, 1000, 2000, 4000, 8000]  # In Hz.


def disguised(audio: Array, samples: int, generator: np.random.Generator) -> Array:
    """A stretch of a clip, as if by a speaker of another pitch, pace and build."""
    pitch, pace = float(np.exp(generator.uniform(*np.log(_PITCHES)))), generator.uniform(*_PACES)
    stretch = noise.excerpt(audio, int(samples * pace) + 8 * _GRAIN, generator)
    moved = spectra.resample(_hastened(stretch, pace / pitch), RATE * pitch, RATE)[:samples]
    # A faint hiss, to be shaped into the highs that lowering the pitch leaves empty.
    moved += generator.standard_normal(len(moved), np.float32) * moved.std() / 1000
    return _reshaped(moved, pitch, pitch ** generator.uniform(*_FORMANT_SHARES))


def colour(generator: np.random.Generator) -> Array:
    """The gains of a random, smooth equaliser, for ``spectra.filtered``."""
    decibels = generator.normal(0, 4, len(_KNOTS))
    return np.asarray(10 ** (np.interp(spectra.frequencies(RATE, HOP), _KNOTS, decibels) / 20))


def _hastened(audio: Array, speed: float) -> Array:
    """Faster at the same pitch, by overlapping like grains (WSOLA; Verhelst and Roelands, 1993)."""
    half, taper = _GRAIN // 2, np.hanning(_GRAIN + 1)[:-1].astype(np.float32)
    places = np.arange(0, len(audio) - 2 * _GRAIN - _LEEWAY, half * speed).astype(int)
    joined, start = np.zeros((len(places) + 1) * half, np.float32), 0
    for number, place in enumerate(places):
        sequel = audio[start + half :][:_GRAIN]
        start = place + np.correlate(audio[place:][: _GRAIN + _LEEWAY], sequel).argmax()
        joined[number * half :][:_GRAIN] += taper * audio[start:][:_GRAIN]
    return joined


def _reshaped(audio: Array, pitch: float, formants: float) -> Array:
    """Resampling moved the formants by ``pitch``. Leave them moved by ``formants`` instead."""
    window = torch.hann_window(2 * HOP)
    spectrum = torch.stft(torch.from_numpy(audio), 2 * HOP, HOP, window=window, return_complex=True)
    envelope = scipy.ndimage.uniform_filter1d(spectrum.abs().numpy(), _ENVELOPE_BINS, axis=0)
    bins = np.arange(HOP + 1)
    lowest = np.minimum(bins, _ENVELOPE_BINS * pitch)  # The new fundamental keeps its level.
    sources = np.clip(bins * pitch / formants, lowest, HOP).round().astype(int)
    spectrum *= torch.from_numpy(envelope[sources] / (np.abs(envelope) + 1e-9))
    return torch.istft(spectrum, 2 * HOP, HOP, window=window, length=len(audio)).numpy()
