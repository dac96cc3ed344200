"""The length of a pause, measured on the waveform."""

import numpy as np

from rlkernel_voice_rl.arrays import Array

_THRESHOLD = 10 ** (-35 / 10)  # Of the power of the clip's loudest frame.
_FRAME_SECONDS = 0.01


def frame_powers(clip: Array, rate: int) -> Array:
    size = round(_FRAME_SECONDS * rate)
    return np.asarray(np.square(np.pad(clip, (0, -len(clip) % size))).reshape(-1, size).mean(1))


def spans(clip: Array, rate: int, noise: float = 0) -> Array:
    """Return each silence's start and end in seconds, ``(silences, 2)``.

    A frame is silent if it is far below the loudest, or has no more than the power ``noise``.
    """
    power = frame_powers(clip, rate)
    silent = np.pad(power <= max(_THRESHOLD * power.max(), noise), 1)
    return np.flatnonzero(np.diff(silent)).reshape(-1, 2) * round(_FRAME_SECONDS * rate) / rate


def seconds_at(clip: Array, rate: int, start: float, end: float, noise: float = 0) -> float:
    """Return the whole length of the longest silence that overlaps a span of time, or else 0."""
    begins, ends = spans(clip, rate, noise).T
    return float((ends - begins)[(begins < end) & (ends > start)].max(initial=0))
