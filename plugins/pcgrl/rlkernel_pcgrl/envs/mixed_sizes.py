"""One vector env whose levels have several sizes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv
from gymnasium.vector.utils import batch_space

import rlkernel
from rlkernel_pcgrl.arrays import Flags, Floats
from rlkernel_pcgrl.envs.tiles.gym import Info, LevelVectorEnv, Reward
from rlkernel_pcgrl.envs.tiles.options import TaskSpec
from rlkernel_pcgrl.rules import notation


class MixedSizes(VectorEnv[Any, Any, Any]):
    """Joins one vector env for each of ``task.sizes``, so that rewards see no padding."""

    metadata = LevelVectorEnv.metadata
    observe_terminated = True
    """As for ``LevelVectorEnv``."""

    def __init__(self, num_envs: int, task: TaskSpec, reward: Reward) -> None:
        self.num_envs = num_envs
        self._rows = np.array_split(np.arange(num_envs), min(num_envs, len(task.sizes)))
        self.parts = [
            LevelVectorEnv(len(rows), reward, task=task.with_size(notation.parse_size(size)))
            for rows, size in zip(self._rows, task.sizes, strict=False)
        ]
        self.action_factors = self.parts[0].action_factors
        self.single_observation_space = self.parts[0].single_observation_space
        self.single_action_space = self.parts[0].single_action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        seen = [
            part.reset(seed=None if seed is None else rlkernel.derive_seed(seed, index))[0]
            for index, part in enumerate(self.parts)
        ]
        return np.concatenate(seen), {}

    def step(self, actions: Any) -> tuple[Any, Floats, Flags, Flags, Info]:
        steps = []
        for part, rows in zip(self.parts, self._rows, strict=True):
            part.observe_terminated = self.observe_terminated
            steps.append(part.step(actions[rows]))
        *arrays, infos = zip(*steps, strict=True)
        seen, rewards, terminated, truncated = map(np.concatenate, arrays)
        return seen, rewards, terminated, truncated, self._joined(infos)

    def _joined(self, infos: Sequence[Info]) -> Info:
        """Merge the parts' infos. The rows of a part in which no episode ended stay masked."""
        joined: Info = {}
        for rows, info in zip(self._rows, infos, strict=True):
            for key, values in info.items():
                if not isinstance(values, dict):
                    joined.setdefault(key, np.zeros(self.num_envs, values.dtype))[rows] = values
                elif key not in joined:
                    joined[key] = self._joined([each.get(key, {}) for each in infos])
        return joined

    def save_state(self) -> Info:
        return {"parts": [part.save_state() for part in self.parts]}

    def load_state(self, state: Info) -> None:
        for part, saved in zip(self.parts, state["parts"], strict=True):
            part.load_state(saved)
