"""A reward for a warmer voice."""

import numpy as np

from rlkernel_voice_rl import AudioBatch


def warmth(batch: AudioBatch, below: float = 400.0) -> np.ndarray:
    """The share of each frame's power below a frequency in Hz. Quiet frames count for less."""
    power = batch.power()  # (B, frames, bins)
    low, total = power[..., batch.frequencies < below].sum(-1), power.sum(-1)
    floor = total.max(1, keepdims=True) / 100 + 1e-9
    return low / (total + floor)
