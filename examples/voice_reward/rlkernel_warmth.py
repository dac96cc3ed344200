"""A reward for a warmer voice."""

import attrs
import numpy as np

import rlkernel
from rlkernel_voice_rl import AudioBatch


@attrs.define
class Warmth:
    """The share of each frame's power that is low in pitch. Quiet frames count for less."""

    below: float = 400.0
    """In Hz."""

    @rlkernel.hookimpl
    def compute_reward(self, batch: AudioBatch) -> np.ndarray:
        power = batch.power()  # (B, frames, bins)
        low, total = power[..., batch.frequencies < self.below].sum(-1), power.sum(-1)
        floor = total.max(1, keepdims=True) / 100 + 1e-9
        return low / (total + floor)
