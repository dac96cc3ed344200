"""Tone colour: a filter that maps each frame's spectral envelope to another speaker's.

An equaliser gives every frame the same gains. Here a frame's gains are a linear function of its own
band levels, so the filter can move formants, and move each vowel's differently. Levels and gains
are the natural logarithms of amplitudes.
"""

import functools

import numpy as np
import scipy.fft
import scipy.linalg
import scipy.ndimage

from rlkernel_voice_rl.arrays import Array

WINDOW, HOP, BANDS = 512, 128, 32
FLOOR = 1e-10
"""Added to powers, so that silence has a level."""
MAX_GAIN = 2.0
"""17 dB, either way."""
SMOOTHED_FRAMES = 7
"""The gains are averaged over this many."""

_DETAIL = 0.75  # The share of the cepstral coefficients that are mapped.
_RIDGE = 1e-3
_RESTRAINT = 0.15  # A pull towards leaving the envelope as it is, which keeps the sound clean.
_MISSING = 3.0  # A band that is this much weaker in the target was lost in recording it.


@functools.cache
def basis() -> Array:
    """Return the windowed cosines and then the sines of the STFT, ``(2 × bins, WINDOW)``.

    They are scaled so that their transpose, overlapped at ``HOP``, is the inverse.
    """
    waves = scipy.fft.rfft(np.eye(WINDOW)).T
    waves[1:-1] *= np.sqrt(2)
    taper = np.hanning(WINDOW + 1)[:-1]
    scale = np.sqrt(HOP / WINDOW / np.square(taper).sum())
    return np.asarray(np.vstack([waves.real, waves.imag]) * taper * scale, np.float32)


@functools.cache
def triangles(rate: int) -> Array:
    """Return bands that are even on the mel scale and sum to 1, ``(BANDS, 2 × bins)``."""
    mels = np.tile(np.log1p(np.fft.rfftfreq(WINDOW, 1 / rate) / 700), 2)
    centres = np.linspace(0, mels[-1], BANDS)
    return np.array([np.interp(mels, centres, band) for band in np.eye(BANDS)], np.float32)


def bands_below(hertz: float, rate: int) -> int:
    return int(triangles(rate)[:, round(min(hertz / rate, 0.5) * WINDOW)].argmax())


def levels(clip: Array, rate: int) -> Array:
    """Return the level of each band in frames that are centred on the hops, ``(frames, BANDS)``."""
    return _levels(_spectra(np.pad(clip, WINDOW // 2)), rate)


def filtered(clip: Array, rate: int, weight: Array, bias: Array) -> Array:
    """Apply the filter. Each frame keeps its power, so loudness and pauses stay as they were."""
    spectra = _spectra(np.pad(clip, (WINDOW - HOP, WINDOW)))
    wanted = _levels(spectra, rate) @ weight.T + bias
    gains = scipy.ndimage.uniform_filter1d(wanted, SMOOTHED_FRAMES, axis=0, mode="constant")
    changed = spectra * np.exp(gains.clip(-MAX_GAIN, MAX_GAIN) @ triangles(rate))
    before, after = (np.linalg.norm(each, axis=1, keepdims=True) for each in (spectra, changed))
    frames = (changed * before / np.maximum(after, FLOOR)) @ basis()
    places = HOP * np.arange(len(frames))[:, None] + np.arange(WINDOW)
    audio = np.bincount(places.ravel(), frames.ravel())[WINDOW - HOP :][: len(clip)]
    return audio.clip(-1, 1).astype(np.float32)


def cepstra(bands: int, count: int) -> Array:
    """Return the matrix from levels to the first cepstral coefficients, ``(count, bands)``."""
    return np.asarray(scipy.fft.dct(np.eye(bands), norm="ortho", axis=0)[:count])


def fit(source: Array, target: Array) -> tuple[Array, Array]:
    """Fit ``gains = levels @ weight.T + bias`` to pairs of frames, each ``(pairs, BANDS)``.

    Least squares would shrink every frame towards the mean, which muffles the speech. This is the
    nearest map that gives the target's covariance: a rotation between the two whitened spaces
    (the orthogonal Procrustes problem). Bands that the target lacks are left as they are.
    """
    offsets = (target - source).mean(0)
    offsets -= np.median(offsets[: BANDS // 2])
    kept = offsets > -_MISSING
    kept[: BANDS // 2] |= offsets[: BANDS // 2] > -2 * _MISSING
    shape = cepstra(kept.sum(), round(_DETAIL * kept.sum()))[1:] @ np.eye(BANDS)[kept]
    x, y = ((each - each.mean(0)) @ shape.T for each in (source, target))
    same = np.eye(len(shape))
    x_root, y_root = (scipy.linalg.sqrtm(np.cov(each.T) + _RIDGE * same) for each in (x, y))
    whitened = np.linalg.solve(x_root, x.T @ y / len(x)) @ np.linalg.inv(y_root)
    left, _, right = np.linalg.svd(whitened + _RESTRAINT * same)
    mapping = np.linalg.solve(x_root, left @ right @ y_root)
    weight = shape.T @ (mapping - same).T @ shape
    return weight.astype(np.float32), (offsets * kept - weight @ source.mean(0)).astype(np.float32)


def _spectra(audio: Array) -> Array:
    return np.asarray(np.lib.stride_tricks.sliding_window_view(audio, WINDOW)[::HOP] @ basis().T)


def _levels(spectra: Array, rate: int) -> Array:
    return np.asarray(np.log(spectra**2 @ triangles(rate).T + FLOOR) / 2)
