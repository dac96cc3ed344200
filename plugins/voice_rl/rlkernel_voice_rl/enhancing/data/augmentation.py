"""Data augmentation that makes one voice sound like many, so that an enhancer generalises."""

import numpy as np
import scipy.ndimage
import torch

from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import noise, spectra
from rlkernel_voice_rl.enhancing.bands import HOP, RATE

_PITCHES = 0.4, 1.2  # As factors: the lowest takes a woman's voice to a deep man's.
_TEMPOS = 0.9, 1.35
_FORMANT_SHARES = 0.05, 0.35  # Between speakers, formants differ far less than pitch does.
_ENVELOPE_BINS = 9
_FRAME, _TOLERANCE = 256, 128  # In samples.

_KNOTS = [0, 200, 500, 1000, 2000, 4000, 8000]  # In Hz.


def perturb_speaker(audio: Array, samples: int, rng: np.random.Generator) -> Array:
    """Crop a clip, and change its pitch, tempo and formants at random."""
    pitch, tempo = float(np.exp(rng.uniform(*np.log(_PITCHES)))), rng.uniform(*_TEMPOS)
    segment = noise.excerpt(audio, int(samples * tempo) + 8 * _FRAME, rng)
    moved = spectra.resample(_time_stretch(segment, tempo / pitch), RATE * pitch, RATE)[:samples]
    # A faint hiss, to be shaped into the highs that lowering the pitch leaves empty.
    moved += rng.standard_normal(len(moved), np.float32) * moved.std() / 1000
    return _shift_formants(moved, pitch, pitch ** rng.uniform(*_FORMANT_SHARES))


def random_equaliser(rng: np.random.Generator) -> Array:
    """Draw the gains of a random, smooth equaliser, for ``spectra.filtered``."""
    decibels = rng.normal(0, 4, len(_KNOTS))
    return np.asarray(10 ** (np.interp(spectra.frequencies(RATE, HOP), _KNOTS, decibels) / 20))


def _time_stretch(audio: Array, speed: float) -> Array:
    """Change the speed but not the pitch, by WSOLA (Verhelst and Roelands, 1993)."""
    half, taper = _FRAME // 2, np.hanning(_FRAME + 1)[:-1].astype(np.float32)
    places = np.arange(0, len(audio) - 2 * _FRAME - _TOLERANCE, half * speed).astype(int)
    joined, start = np.zeros((len(places) + 1) * half, np.float32), 0
    for number, place in enumerate(places):
        continuation = audio[start + half :][:_FRAME]
        start = place + np.correlate(audio[place:][: _FRAME + _TOLERANCE], continuation).argmax()
        joined[number * half :][:_FRAME] += taper * audio[start:][:_FRAME]
    return joined


def _shift_formants(audio: Array, pitch: float, formants: float) -> Array:
    """Leave the formants moved by ``formants``, after resampling has moved them by ``pitch``."""
    window = torch.hann_window(2 * HOP)
    spectrum = torch.stft(torch.from_numpy(audio), 2 * HOP, HOP, window=window, return_complex=True)
    envelope = scipy.ndimage.uniform_filter1d(spectrum.abs().numpy(), _ENVELOPE_BINS, axis=0)
    bins = np.arange(HOP + 1)
    lowest = np.minimum(bins, _ENVELOPE_BINS * pitch)  # The new fundamental keeps its level.
    sources = np.clip(bins * pitch / formants, lowest, HOP).round().astype(int)
    spectrum *= torch.from_numpy(envelope[sources] / (np.abs(envelope) + 1e-9))
    return torch.istft(spectrum, 2 * HOP, HOP, window=window, length=len(audio)).numpy()
