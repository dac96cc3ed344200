"""An actor that climbs a learned critic."""

import attrs
import torch
from attrs.validators import gt

from rlkernel_voice_rl.rl.actor import LowRank
from rlkernel_voice_rl.rl.algorithm import Rollout


@attrs.frozen
class ActorCritic:
    """The deterministic policy gradient with a compatible critic (Silver et al., 2014)."""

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
        slope: torch.Tensor = self.critic(rollout.states)
        predicted = (slope * (rollout.actions - mean.detach()) / std).sum(-1)
        critic_loss = (predicted - rollout.advantages()).square().mean()
        actor_loss = -(slope.detach() * (mean - mean.detach()) / std).sum(-1).mean()
        return critic_loss + actor_loss
