"""REINFORCE, with the group's mean as the baseline."""

import attrs
import torch
from attrs.validators import gt

from rlkernel_voice_rl.rl.algorithm import Rollout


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
        window = torch.ones(1, 1, self.window)
        credit = torch.nn.functional.conv1d(rollout.advantages[:, None], window, padding="same")
        return -(credit[:, 0] * log_probability).mean()
