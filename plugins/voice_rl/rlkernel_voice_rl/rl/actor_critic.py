"""REINFORCE, with a learned critic to take out some of its noise."""

from typing import Any

import attrs
import torch
from attrs.validators import gt

from rlkernel_voice_rl.rl.actor import LowRank
from rlkernel_voice_rl.rl.algorithm import Rollout
from rlkernel_voice_rl.rl.credit import credited_advantages

_SCALE_RATE = 0.05  # Of the moving average of the squared advantages.


@attrs.frozen
class ActorCritic:
    """The actor climbs a critic, and REINFORCE corrects it, as in Q-Prop (Gu et al., 2017).

    The actor's gradient is in the rewards' units, so a loss weighs the same as in validation.
    """

    rank: int = attrs.field(default=4, validator=gt(0))
    """The critic's width."""

    def make_loss(self, features: int, actions: int) -> torch.nn.Module:
        return _Loss(LowRank(features, actions, self.rank))


class _Loss(torch.nn.Module):
    """The critic predicts the reward's gradient in the action, in units of the RMS advantage.

    That scale lets it fit any reward. The actor's gradient is scaled back.
    """

    mean_square: torch.Tensor

    def __init__(self, critic: torch.nn.Module) -> None:
        super().__init__()
        self.critic = critic
        self.register_buffer("mean_square", torch.zeros(()))
        self.register_load_state_dict_pre_hook(_allow_no_scale)  # type: ignore[no-untyped-call]

    def forward(self, rollout: Rollout) -> torch.Tensor:
        mean, std = rollout.policy.mean, rollout.policy.stddev
        offsets = (rollout.actions - mean.detach()) / std
        advantages = credited_advantages(rollout, window=1)
        action_gradient: torch.Tensor = self.critic(rollout.states)
        predicted = (action_gradient * offsets).sum(-1)

        # The scale is from earlier rollouts: one that depended on this one would bias the gradient.
        scale = self.mean_square.sqrt()
        residual = advantages - scale * predicted
        # The critic lags the actor, which would overshoot if it followed the critic alone.
        direction = (scale * action_gradient + (residual[..., None] * offsets).mean(0)).detach()
        actor_loss = -(direction * (mean - mean.detach()) / std).sum(-1).mean()

        self.mean_square.lerp_(advantages.square().mean(), _SCALE_RATE if scale else 1.0)
        targets = (advantages / (self.mean_square.sqrt() + 1e-12)).clamp(-3, 3)
        return actor_loss + (targets - predicted).square().mean()


def _allow_no_scale(loss: _Loss, state: dict[str, torch.Tensor], prefix: str, *_: Any) -> None:
    """A checkpoint of release 0.1.0 has no scale, so its next rollout sets one."""
    state.setdefault(f"{prefix}mean_square", torch.zeros_like(loss.mean_square))
