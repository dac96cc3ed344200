"""The length of a pause, measured on the waveform."""

import numpy as np

from rlkernel_voice_rl.arrays import Array

_THRESHOLD = 10 ** (-35 / 10)  # Of the power of the clip's loudest frame.
_FRAME_SECONDS = 0.01


def seconds_at(clip: Array, rate: int, start: float, end: float) -> float:
    """Return the whole length of the longest silence that overlaps a span of time, or else 0."""
    size = round(_FRAME_SECONDS * rate)
    power = np.square(np.pad(clip, (0, -len(clip) % size))).reshape(-1, size).mean(1)
    silent = np.pad(power <= _THRESHOLD * power.max(), 1)
    begins, ends = np.flatnonzero(np.diff(silent)).reshape(-1, 2).T * size / rate
    return float((ends - begins)[(begins < end) & (ends > start)].max(initial=0))
