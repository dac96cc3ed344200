"""REINFORCE, with the group's mean as the baseline."""

import attrs
import torch
from attrs.validators import gt

from rlkernel_voice_rl.rl.algorithm import Rollout
from rlkernel_voice_rl.rl.credit import credited_advantages


@attrs.frozen
class GRPO:
    """Group relative policy optimisation (Shao et al., 2024), one on-policy step at a time.

    Advantages stay in the rewards' units, so a loss's weight means the same as in validation.
    """

    window: int = attrs.field(default=3, validator=gt(0))
    """The steps around an action whose rewards it is credited with."""

    def make_loss(self, features: int, actions: int) -> torch.nn.Module:
        return _Loss(self.window)


class _Loss(torch.nn.Module):
    def __init__(self, window: int) -> None:
        super().__init__()
        self.window = window

    def forward(self, rollout: Rollout) -> torch.Tensor:
        # Each rollout is used once, so the probability ratio is 1 and needs no clipping.
        scores = ((rollout.actions - rollout.policy.mean) / rollout.policy.stddev).square()
        log_probability = -scores.sum(-1) / 2  # Up to a constant.
        return -(credited_advantages(rollout, self.window) * log_probability).mean()
