"""Proximal policy optimisation (arXiv 1707.06347)."""

from typing import Any

import stable_baselines3
import torch
from stable_baselines3.common.type_aliases import RolloutBufferSamples
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor

from rlkernel_pcgrl.sb3.algorithms.on_policy import OnPolicy
from rlkernel_pcgrl.sb3.hyperparameters import Hyperparameters


class PPO(OnPolicy, stable_baselines3.PPO):
    @classmethod
    def arguments(cls, options: Hyperparameters, env: VecEnv, *, levels: bool) -> dict[str, Any]:
        assert options.n_steps
        assert options.batch_size
        rollout = options.n_steps * env.num_envs
        return {"n_steps": options.n_steps, "batch_size": min(options.batch_size, rollout)}

    @property
    def epsilon(self) -> float:
        """How far a probability ratio may move before it is clipped."""
        assert callable(self.clip_range)
        return self.clip_range(self._current_progress_remaining)

    def train(self) -> None:
        epochs = (self.rollout_buffer.get(self.batch_size) for _ in range(self.n_epochs))
        steps = self.train_on((samples for epoch in epochs for samples in epoch), self.n_epochs)
        last_epoch = steps[-len(steps) // self.n_epochs :]
        self.record_means([{"approx_kl": step.metrics["approx_kl"]} for step in last_epoch])
        self.logger.record("train/loss", steps[-1].loss)
        self.logger.record("train/clip_range", self.epsilon)

    def policy_loss(
        self, log_probs: Tensor, advantages: Tensor, samples: RolloutBufferSamples
    ) -> tuple[Tensor, dict[str, Any]]:
        """The clipped surrogate objective: the paper's equation 7."""
        log_ratio, epsilon = log_probs - samples.old_log_prob, self.epsilon
        ratio = log_ratio.exp()
        loss = -torch.min(advantages * ratio, advantages * ratio.clamp(1 - epsilon, 1 + epsilon))
        return loss.mean(), {
            "policy_gradient_loss": loss.mean().item(),
            "clip_fraction": ((ratio - 1).abs() > epsilon).float().mean().item(),
            "approx_kl": (ratio - 1 - log_ratio).mean().numpy(force=True),
        }
