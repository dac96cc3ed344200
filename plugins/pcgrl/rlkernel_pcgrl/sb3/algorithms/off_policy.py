"""What both kinds of SAC share: a replay buffer, training on it, and a learned temperature."""

import abc
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.type_aliases import ReplayBufferSamples, TrainFreq
from stable_baselines3.common.vec_env import VecEnv

from rlkernel_pcgrl.sb3.algorithms.base import Algorithm
from rlkernel_pcgrl.sb3.checkpoints import map_arrays
from rlkernel_pcgrl.sb3.hyperparameters import Hyperparameters

_REPLAY_BYTES = 128 << 20
_COLUMNS = ("observations", "next_observations", "actions", "rewards", "dones", "timeouts")


class OffPolicy(Algorithm, OffPolicyAlgorithm):
    replay_buffer: ReplayBuffer
    log_ent_coef: torch.Tensor

    @property
    @abc.abstractmethod
    def scheduled_optimizers(self) -> list[torch.optim.Optimizer]:
        """The optimisers that follow the learning rate's schedule."""

    @abc.abstractmethod
    def gradient_step(self, samples: ReplayBufferSamples) -> dict[str, float]:
        """Step each optimiser and the target networks on a minibatch, and return metrics."""

    @classmethod
    def arguments(cls, options: Hyperparameters, env: VecEnv, *, levels: bool) -> dict[str, Any]:
        fitting = _REPLAY_BYTES // (8 * spaces.flatdim(env.observation_space))
        size = options.buffer_size or int(np.clip(fitting, 8 * env.num_envs, 1_000_000))
        return {"buffer_size": size, "train_freq": options.n_steps}

    def collect(self) -> None:
        assert self.env is not None
        assert isinstance(self.train_freq, TrainFreq)
        self.collect_rollouts(
            self.env, self.callback, self.train_freq, self.replay_buffer, None, self.learning_starts
        )

    def optimize(self) -> None:
        if self.num_timesteps > self.learning_starts:
            self.train(self.gradient_steps, self.batch_size)

    def train(self, gradient_steps: int, batch_size: int = 64) -> None:
        self.policy.set_training_mode(True)
        self._update_learning_rate(self.scheduled_optimizers)
        metrics = [
            self.gradient_step(self.replay_buffer.sample(batch_size, self.get_vec_normalize_env()))
            for _ in range(gradient_steps)
        ]
        self._n_updates += gradient_steps
        self.logger.record("train/n_updates", self._n_updates)
        self.record_means(metrics)

    def training_state(self) -> dict[str, Any]:
        return super().training_state() | {"log_ent_coef": self.log_ent_coef}

    def load_training_state(self, state: dict[str, Any]) -> None:
        super().load_training_state(state)
        self.log_ent_coef.data.copy_(state["log_ent_coef"])

    def experience(self) -> dict[str, Any]:
        buffer = self.replay_buffer
        position = {"pos": buffer.pos, "rows": buffer.buffer_size}
        return super().experience() | {"replay": self._rows(slice(buffer.size())) | position}

    def load_experience(self, state: dict[str, Any]) -> None:
        super().load_experience(state)
        self._refill(state["replay"])

    def halve_replay_buffer(self) -> bool:
        """Halve its capacity, keeping its newest steps. Return false if it is too small."""
        buffer = self.replay_buffer
        rows = buffer.buffer_size // 2
        if rows * buffer.n_envs < 1000:
            return False
        newest = np.arange(buffer.pos - min(buffer.size(), rows), buffer.pos) % buffer.buffer_size
        self._refill(self._rows(newest) | {"pos": len(newest) % rows, "rows": rows})
        return True

    def _rows(self, rows: Any) -> dict[str, Any]:
        columns = vars(self.replay_buffer)
        return {name: map_arrays(columns[name], lambda array: array[rows]) for name in _COLUMNS}

    def _refill(self, saved: dict[str, Any]) -> None:
        def padded(array: Any) -> Any:
            whole = np.zeros((saved["rows"], *array.shape[1:]), array.dtype)
            whole[: len(array)] = array
            return whole

        buffer = self.replay_buffer
        for name in _COLUMNS:
            setattr(buffer, name, map_arrays(saved[name], padded))
        buffer.buffer_size, buffer.pos = saved["rows"], saved["pos"]
        buffer.full = len(saved["rewards"]) == saved["rows"]
