"""Soft actor-critic for continuous actions (arXiv 1801.01290 and 1812.05905)."""

from typing import Any

import stable_baselines3
import torch
from stable_baselines3.common.type_aliases import ReplayBufferSamples
from stable_baselines3.common.utils import polyak_update
from stable_baselines3.common.vec_env import VecEnv
from torch.nn.functional import mse_loss

from rlkernel_pcgrl.sb3.algorithms.off_policy import OffPolicy
from rlkernel_pcgrl.sb3.hyperparameters import Hyperparameters


class SAC(OffPolicy, stable_baselines3.SAC):
    log_ent_coef: torch.Tensor
    ent_coef_optimizer: torch.optim.Adam
    target_entropy: float

    @classmethod
    def arguments(cls, options: Hyperparameters, env: VecEnv, *, levels: bool) -> dict[str, Any]:
        # On levels this trains only a stored Gaussian policy, which keeps these two settings.
        own = {"ent_coef": "auto_0.02", "target_entropy": "auto"} if levels else {}
        return super().arguments(options, env, levels=levels) | own

    @property
    def scheduled_optimizers(self) -> list[torch.optim.Optimizer]:
        return [self.actor.optimizer, self.critic.optimizer, self.ent_coef_optimizer]

    def gradient_step(self, samples: ReplayBufferSamples) -> dict[str, float]:
        observations, following = samples.observations, samples.next_observations
        actions, log_probs = self.actor.action_log_prob(observations)
        log_probs, temperature = log_probs[:, None], self.log_ent_coef.detach().exp()
        temperature_loss = -(self.log_ent_coef * (log_probs + self.target_entropy).detach()).mean()
        self.descend(self.ent_coef_optimizer, temperature_loss)

        with torch.no_grad():
            next_actions, next_log_probs = self.actor.action_log_prob(following)
            soft_value = _least(self.critic_target(following, next_actions))
            soft_value -= temperature * next_log_probs[:, None]
            target = samples.rewards + (1 - samples.dones) * self.gamma * soft_value
        first, second = (mse_loss(q, target) for q in self.critic(observations, samples.actions))
        critic_loss = (first + second) / 2
        self.descend(self.critic.optimizer, critic_loss)

        actor_loss = (temperature * log_probs - _least(self.critic(observations, actions))).mean()
        self.descend(self.actor.optimizer, actor_loss)
        polyak_update(self.critic.parameters(), self.critic_target.parameters(), self.tau)
        return {
            "ent_coef": temperature.item(),
            "ent_coef_loss": temperature_loss.item(),
            "critic_loss": critic_loss.item(),
            "actor_loss": actor_loss.item(),
        }


def _least(q_values: tuple[torch.Tensor, ...]) -> torch.Tensor:
    """Return the lower of the twin critics' ``(B, 1)`` values."""
    return torch.cat(q_values, 1).min(1, keepdim=True).values
