"""What PPO and A2C share: an actor-critic loss on the latest rollout, plus the run's own losses."""

import abc
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.type_aliases import RolloutBufferSamples
from stable_baselines3.common.utils import explained_variance, obs_as_tensor
from torch import Tensor
from torch.nn.functional import mse_loss

from rlkernel_pcgrl.arrays import Floats
from rlkernel_pcgrl.batch import PolicyBatch
from rlkernel_pcgrl.sb3.algorithms.base import Algorithm


class Step(NamedTuple):
    loss: float
    """Without the run's own losses."""
    metrics: dict[str, Any]


class OnPolicy(Algorithm, OnPolicyAlgorithm):
    normalize_advantage: bool

    @abc.abstractmethod
    def policy_loss(
        self, log_probs: Tensor, advantages: Tensor, samples: RolloutBufferSamples
    ) -> tuple[Tensor, dict[str, Any]]:
        """Return the actor's loss on a minibatch, and metrics."""

    def collect(self) -> None:
        assert self.env is not None
        self.collect_rollouts(self.env, self.callback, self.rollout_buffer, self.n_steps)
        if self.discounts is not None:
            self._discount_by_action(self.discounts)

    def _discount_by_action(self, discounts: Floats) -> None:
        """Add to each reward what ``gamma`` leaves out of the next value, as SB3 does at a cut."""
        buffer, (seen, _, starts) = self.rollout_buffer, self.last_step
        with torch.no_grad():
            last = self.policy.predict_values(obs_as_tensor(seen, self.device))
        following = np.vstack([buffer.values[1:], last.cpu().numpy().T])
        following *= 1 - np.vstack([buffer.episode_starts[1:], starts])
        buffer.rewards += (discounts[buffer.actions[..., 0].astype(int)] - self.gamma) * following
        buffer.compute_returns_and_advantage(last, starts)

    def optimize(self) -> None:
        if self.options.schedule == "linear" and self.options.ent_coef:
            self.ent_coef = self.options.ent_coef * self._current_progress_remaining
        self.train()

    def train_on(self, minibatches: Iterable[RolloutBufferSamples], epochs: int) -> list[Step]:
        """Take a gradient step on each minibatch, and record the means of their metrics."""
        self.policy.set_training_mode(True)
        self._update_learning_rate(self.policy.optimizer)
        steps = [self._gradient_step(samples) for samples in minibatches]
        self._n_updates += epochs
        self.record_means([step.metrics for step in steps])
        values, returns = self.rollout_buffer.values.ravel(), self.rollout_buffer.returns.ravel()
        self.logger.record("train/explained_variance", explained_variance(values, returns))
        self.logger.record("train/n_updates", self._n_updates)
        if hasattr(self.policy, "log_std"):
            self.logger.record("train/std", self.policy.log_std.exp().mean().item())
        return steps

    def _gradient_step(self, samples: RolloutBufferSamples) -> Step:
        actions, advantages = samples.actions, samples.advantages
        if isinstance(self.action_space, spaces.Discrete):
            actions = actions.long().flatten()
        if self.normalize_advantage and len(advantages) > 1:
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        values, log_probs, entropy = self.policy.evaluate_actions(samples.observations, actions)
        assert entropy is not None  # Only a squashed Gaussian has none.
        batch = PolicyBatch(
            observations=samples.observations,
            actions=actions,
            values=values.flatten(),
            log_probs=log_probs,
            entropy=entropy,
        )
        policy_loss, metrics = self.policy_loss(log_probs, advantages, samples)
        value_loss, entropy_loss = mse_loss(samples.returns, batch.values), -entropy.mean()
        loss = policy_loss + self.ent_coef * entropy_loss + self.vf_coef * value_loss
        total = loss + self.run.loss(batch) if self.run and self.run.config.losses else loss
        self.descend(self.policy.optimizer, total, self.max_grad_norm)
        metrics |= {"value_loss": value_loss.item(), "entropy_loss": entropy_loss.item()}
        return Step(loss.item(), metrics)
