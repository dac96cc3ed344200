"""Advantage actor-critic (arXiv 1602.01783)."""

from typing import Any

import stable_baselines3
from stable_baselines3.common.type_aliases import RolloutBufferSamples
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor

from rlkernel_pcgrl.sb3.algorithms.on_policy import OnPolicy
from rlkernel_pcgrl.sb3.hyperparameters import Hyperparameters


class A2C(OnPolicy, stable_baselines3.A2C):
    @classmethod
    def arguments(cls, options: Hyperparameters, env: VecEnv, *, levels: bool) -> dict[str, Any]:
        like_ppo = {"use_rms_prop": False, "normalize_advantage": True} if levels else {}
        return {"n_steps": options.n_steps, **like_ppo}

    def train(self) -> None:
        self.train_on(self.rollout_buffer.get(batch_size=None), epochs=1)

    def policy_loss(
        self, log_probs: Tensor, advantages: Tensor, samples: RolloutBufferSamples
    ) -> tuple[Tensor, dict[str, Any]]:
        loss = -(advantages * log_probs).mean()
        return loss, {"policy_loss": loss.item()}
