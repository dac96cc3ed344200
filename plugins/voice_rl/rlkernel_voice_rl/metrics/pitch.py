"""Pitch (F0), by two trackers: SwiftF0 for rewards, and Praat to evaluate them."""

import functools
from typing import Any

import numpy as np

import rlkernel
from rlkernel_voice_rl.arrays import Array

_LOWEST, _HIGHEST = 50, 600  # In Hz.
_MIN_VOICED_FRAMES = 8
_PRAAT_STEP, _PRAAT_MIN_SECONDS = 0.01, 0.1


def track(clip: Array, rate: int, hop: int) -> Array:
    """Return SwiftF0's pitch in Hz for each frame, ``(frames,)``, and NaN where it is unvoiced."""
    found = _swift().detect(clip, rate, _LOWEST, _HIGHEST)
    hertz = np.where(found.confidence >= 0.5, found.pitch_hz, np.nan)
    centres = (np.arange(0, len(clip), hop) + hop / 2) / rate
    nearest = np.interp(centres, found.timestamps, np.arange(len(hertz))).round().astype(int)
    return np.asarray(hertz[nearest])


def track_with_praat(clip: Array, rate: int) -> Array:
    """Return Praat's pitch in Hz (Boersma, 1993) every 10 ms, and NaN where it is unvoiced."""
    if len(clip) < _PRAAT_MIN_SECONDS * rate:
        return np.empty(0)
    found = require_praat().Sound(clip.astype(float), rate).to_pitch(_PRAAT_STEP, _LOWEST, _HIGHEST)
    hertz = found.selected_array["frequency"]
    return np.where(hertz > 0, hertz, np.nan)


def semitones(hertz: Array) -> Array:
    """Convert to semitones above 100 Hz."""
    return np.asarray(12 * np.log2(hertz / 100))


def level_and_range(contour: Array) -> tuple[float, float]:
    """Return the median of the voiced frames, and their span from the 10th to the 90th percentile.

    Unlike the mean and the standard deviation, these ignore a tracker's few octave errors. Both are
    NaN if hardly any frame is voiced.
    """
    if np.isfinite(contour).sum() < _MIN_VOICED_FRAMES:
        return np.nan, np.nan
    low, median, high = np.nanpercentile(contour, [10, 50, 90])
    return float(median), float(high - low)


def require_praat() -> Any:
    try:
        import parselmouth
    except ImportError as error:
        raise rlkernel.InputError(
            "evaluating pitch needs Praat, which is under the GPL and so is not installed by "
            "default: pip install praat-parselmouth"
        ) from error
    return parselmouth


@functools.cache
def _swift() -> Any:
    import swift_f0

    return swift_f0.SwiftF0(threads=1, spin=False)
