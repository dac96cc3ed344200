"""Soft actor-critic with a learned temperature (arXiv 1801.01290 and 1812.05905)."""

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
    continuous = True
    log_ent_coef: torch.Tensor
    ent_coef_optimizer: torch.optim.Adam
    target_entropy: float

    @classmethod
    def arguments(cls, options: Hyperparameters, env: VecEnv, *, levels: bool) -> dict[str, Any]:
        # From SB3's temperature of 1, entropy would drown an edit's reward for a long time.
        temperature = "auto_0.02" if levels else "auto"
        return super().arguments(options, env, levels=levels) | {"ent_coef": temperature}

    def train(self, gradient_steps: int, batch_size: int = 64) -> None:
        self.policy.set_training_mode(True)
        optimizers = [self.actor.optimizer, self.critic.optimizer, self.ent_coef_optimizer]
        self._update_learning_rate(optimizers)
        metrics = [
            self._gradient_step(self.replay_buffer.sample(batch_size, self.get_vec_normalize_env()))
            for _ in range(gradient_steps)
        ]
        self._n_updates += gradient_steps
        self.logger.record("train/n_updates", self._n_updates)
        self.record_means(metrics)

    def _gradient_step(self, samples: ReplayBufferSamples) -> dict[str, float]:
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

    def training_state(self) -> dict[str, Any]:
        return super().training_state() | {"log_ent_coef": self.log_ent_coef}

    def load_training_state(self, state: dict[str, Any]) -> None:
        super().load_training_state(state)
        self.log_ent_coef.data.copy_(state["log_ent_coef"])


def _least(q_values: tuple[torch.Tensor, ...]) -> torch.Tensor:
    """Return the lower of the twin critics' ``(B, 1)`` values."""
    return torch.cat(q_values, 1).min(1, keepdim=True).values
