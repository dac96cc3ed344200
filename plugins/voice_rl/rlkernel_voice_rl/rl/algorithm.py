"""What the trainers ask of an RL algorithm."""

from typing import Protocol, runtime_checkable

import attrs
import torch
from torch.distributions import Normal


@attrs.frozen(eq=False)
class Rollout:
    """A group of attempts at one clip. They come in mirrored pairs: the mean ± the same noise."""

    states: torch.Tensor
    """``(steps, features)``"""
    policy: Normal
    """``(steps, actions)``, with its gradient."""
    actions: torch.Tensor
    """``(group, steps, actions)``"""
    rewards: torch.Tensor
    """``(group, steps)``"""

    @property
    def advantages(self) -> torch.Tensor:
        """``(group, steps)``: rewards less the group's mean."""
        return self.rewards - self.rewards.mean(0)


@runtime_checkable
class Algorithm(Protocol):
    """A component in the group ``rlkernel.algorithms``."""

    def make_loss(self, features: int, actions: int) -> torch.nn.Module:
        """A module from a ``Rollout`` to a scalar loss.

        Its parameters, if it has any, are trained and checkpointed with the actor's. After each
        update, every rank takes rank 0's buffers. The config's losses are added to this one, so
        they weigh what they do in validation only if its gradient is that of the mean reward.
        """
