"""What every algorithm adds to Stable-Baselines3's: single updates, ranks, and exact resume."""

import abc
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv

import rlkernel
import rlkernel.torch
from rlkernel_pcgrl.arrays import Floats
from rlkernel_pcgrl.sb3.hyperparameters import Hyperparameters


class Algorithm(BaseAlgorithm):
    """The first base of an algorithm."""

    run: rlkernel.Run | None = None
    """There is none when a user's own program calls ``learn``."""
    gamma: float
    discounts: Floats | None = None
    """``(actions,)``: each discrete action's own ``gamma`` (White, 2017; arXiv 1609.01995)."""

    @classmethod
    @abc.abstractmethod
    def arguments(cls, options: Hyperparameters, env: VecEnv, *, levels: bool) -> dict[str, Any]:
        """Return the constructor's arguments that are not simply options of the same name."""

    @abc.abstractmethod
    def collect(self) -> None:
        """Step the envs for one rollout."""

    @abc.abstractmethod
    def optimize(self) -> None:
        """Take one update's gradient steps."""

    def begin(self, run: rlkernel.Run, options: Hyperparameters) -> None:
        """Reset the envs, as ``learn`` does before its loop."""
        self.run, self.options = run, options
        self.set_logger(Logger(None, []))  # The default one leaves a temporary folder behind.
        _, self.callback = self._setup_learn(total_timesteps=1 << 62)

    def update(self) -> dict[str, Any]:
        """Do one iteration of ``learn``, and return its metrics."""
        assert self.run
        self.collect()
        self._current_progress_remaining = 1 - self.run.progress
        self.optimize()
        metrics = dict(self.logger.name_to_value)
        self.logger.dump()
        return metrics

    def descend(
        self, optimizer: torch.optim.Optimizer, loss: torch.Tensor, max_norm: float | None = None
    ) -> None:
        """Take a step down the gradient, which is averaged over the ranks and then clipped."""
        weights = [weight for group in optimizer.param_groups for weight in group["params"]]
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        if self.run:
            rlkernel.torch.pool_gradients(self.run, weights, share=1 / self.run.ranks)
        if max_norm is not None:
            torch.nn.utils.clip_grad_norm_(weights, max_norm)
        optimizer.step()

    def record_means(self, metrics: list[dict[str, Any]]) -> None:
        for name in metrics[0]:
            self.logger.record(f"train/{name}", np.mean([each[name] for each in metrics]))

    def training_state(self) -> dict[str, Any]:
        """Return what all ranks share beside the policy: the optimisers and the counters."""
        optimizers = self.get_parameters()
        del optimizers["policy"]
        counters = [self.num_timesteps, self._n_updates, self._episode_num]
        return {"optimizers": optimizers, "counters": counters}

    def load_training_state(self, state: dict[str, Any]) -> None:
        self.set_parameters(state["optimizers"], exact_match=False)
        self.num_timesteps, self._n_updates, self._episode_num = state["counters"]

    def experience(self) -> dict[str, Any]:
        """Return what this rank has gathered, which outlasts its episodes."""
        return {"sampler": self.action_space.np_random.bit_generator.state}

    def load_experience(self, state: dict[str, Any]) -> None:
        self.action_space.np_random.bit_generator.state = state["sampler"]

    @property
    def last_step(self) -> list[Any]:
        """The envs' observations, the same before normalisation, and which begin an episode."""
        return [self._last_obs, self._last_original_obs, self._last_episode_starts]

    @last_step.setter
    def last_step(self, step: list[Any]) -> None:
        self._last_obs, self._last_original_obs, self._last_episode_starts = step

    def _excluded_save_params(self) -> list[str]:
        own = ["run", "options", "callback", "_last_obs", "_last_original_obs"]
        return [*super()._excluded_save_params(), *own]
