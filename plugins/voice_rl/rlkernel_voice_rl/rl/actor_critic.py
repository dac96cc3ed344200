"""REINFORCE, with a learned critic to take out some of its noise."""

import attrs
import torch
from attrs.validators import gt

from rlkernel_voice_rl.rl.actor import LowRank
from rlkernel_voice_rl.rl.algorithm import Rollout


@attrs.frozen
class ActorCritic:
    """The actor climbs a critic, and REINFORCE corrects it, as in Q-Prop (Gu et al., 2017)."""

    rank: int = attrs.field(default=4, validator=gt(0))
    """The critic's width."""

    def make_loss(self, features: int, actions: int) -> torch.nn.Module:
        return _Loss(LowRank(features, actions, self.rank))


class _Loss(torch.nn.Module):
    """The critic gives a state's slope: an action's advantage is its offset times that."""

    def __init__(self, critic: torch.nn.Module) -> None:
        super().__init__()
        self.critic = critic

    def forward(self, rollout: Rollout) -> torch.Tensor:
        mean, std = rollout.policy.mean, rollout.policy.stddev
        offsets = (rollout.actions - mean.detach()) / std
        slope: torch.Tensor = self.critic(rollout.states)
        # Each clip's advantages get one scale, so that the critic can fit any reward.
        spread = rollout.advantages.square().mean().sqrt() + 1e-12
        surprise = (rollout.advantages / spread).clamp(-3, 3) - (slope * offsets).sum(-1)
        # The critic lags the actor, which would overshoot if it followed the slope alone.
        direction = (slope + (surprise[..., None] * offsets).mean(0)).detach()
        actor_loss = -(direction * (mean - mean.detach()) / std).sum(-1).mean()
        return surprise.square().mean() + actor_loss
