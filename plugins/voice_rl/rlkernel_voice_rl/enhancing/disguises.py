"""Making one voice stand for many, so that an enhancer learns speech and not a speaker."""

import numpy as np
import scipy.ndimage
import torch

from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import spectra
from rlkernel_voice_rl.enhancing.bands import HOP, RATE

HIGHEST_PITCH = 1.2
"""As a factor. A clip that is raised by it gets that much shorter."""

_LOWEST_PITCH = 0.42  # From a woman's voice to a deep man's.
_FORMANT_SHARE = 0.2  # Between speakers, formants differ far less than pitch does.
_ENVELOPE_BINS = 9


def repitched(audio: Array, samples: int, generator: np.random.Generator) -> Array:
    """The start of a clip at a random pitch: resampled, with its formants moved nearly back."""
    pitch = float(np.exp(generator.uniform(*np.log([_LOWEST_PITCH, HIGHEST_PITCH]))))
    moved = spectra.resample(audio[: int(samples * pitch) + 2], RATE * pitch, RATE)[:samples]
    # A faint hiss, to be shaped into the highs that lowering the pitch leaves empty.
    moved += generator.standard_normal(len(moved), np.float32) * moved.std() / 1000
    window = torch.hann_window(2 * HOP)
    spectrum = torch.stft(torch.from_numpy(moved), 2 * HOP, HOP, window=window, return_complex=True)
    envelope = scipy.ndimage.uniform_filter1d(spectrum.abs().numpy(), _ENVELOPE_BINS, axis=0)
    bins = np.arange(HOP + 1)
    lowest = np.minimum(bins, _ENVELOPE_BINS * pitch)  # The new fundamental keeps its level.
    sources = np.clip(bins * pitch ** (1 - _FORMANT_SHARE), lowest, HOP).round().astype(int)
    spectrum *= torch.from_numpy(envelope[sources] / (np.abs(envelope) + 1e-9))
    return np.asarray(torch.istft(spectrum, 2 * HOP, HOP, window=window, length=samples).numpy())


def coloured(audio: Array, generator: np.random.Generator) -> Array:
    """Through a random, smooth equaliser."""
    knots = [0, 200, 500, 1000, 2000, 4000, 8000]
    decibels = np.interp(spectra.frequencies(RATE, HOP), knots, generator.normal(0, 4, len(knots)))
    return spectra.filtered(audio, 10 ** (decibels / 20))
