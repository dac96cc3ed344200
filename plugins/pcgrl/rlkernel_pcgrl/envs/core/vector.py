"""The episodes of any task as a Gymnasium vector env."""

import math
from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space, iterate

from rlkernel_pcgrl.arrays import Flags, Floats, Ints
from rlkernel_pcgrl.batch import LevelBatch
from rlkernel_pcgrl.envs.core.episodes import Episodes, Groups
from rlkernel_pcgrl.rules.game import Stats

Reward: TypeAlias = Callable[[LevelBatch], Floats]
Info: TypeAlias = dict[str, Any]


class _Task(Protocol):
    """The part of ``LevelTask`` that its vector env uses."""

    @property
    def observation_space(self) -> spaces.Space[Any]: ...
    @property
    def action_factors(self) -> tuple[int, ...]: ...
    def start_training(self, count: int, seed: int) -> Groups: ...
    def restart(self, episodes: Any, rows: Ints) -> None: ...


class TaskVectorEnv(VectorEnv[Any, Any, Any]):
    """Many levels in one process, with same-step autoreset. Each row keeps to one size."""

    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}  # noqa: RUF012 (Gymnasium's own field)
    observe_terminated = False
    """Give ``final_obs`` and ``final_info`` for every ending, and not only for truncations."""

    def __init__(self, task: _Task, num_envs: int, reward: Reward) -> None:
        self.task, self.num_envs, self._reward = task, num_envs, reward
        self.action_factors = task.action_factors
        self.single_observation_space = task.observation_space
        self.single_action_space = spaces.Discrete(math.prod(self.action_factors))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.groups: Groups = []

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        super().reset(seed=seed)
        if seed is None and self.groups:
            for rows, episodes in self.groups:
                self.task.restart(episodes, np.arange(len(rows)))
        else:
            seed = int(self.np_random.integers(1 << 62)) if seed is None else seed
            self.groups = self.task.start_training(self.num_envs, seed)
        return self._observe(), {}

    def step(self, actions: Any) -> tuple[Any, Floats, Flags, Flags, Info]:
        chosen = checked_actions(actions, self.num_envs, self.action_factors)
        rewards, (ended, truncated) = np.zeros(self.num_envs), np.zeros((2, self.num_envs), bool)
        info: Info = {}
        for rows, episodes in self.groups:
            batch = episodes.step(chosen[rows])
            rewards[rows], ended[rows] = self._reward(batch), batch.ended
            if len(done := np.flatnonzero(batch.ended)):
                truncated[rows] = cut = episodes.truncated()
                if len(reported := done if self.observe_terminated else np.flatnonzero(cut)):
                    self._report(info, rows[reported], episodes.take(reported))
                self.task.restart(episodes, done)
        return self._observe(), rewards, ended & ~truncated, truncated, info

    def _report(self, info: Info, rows: Ints, ended: Episodes) -> None:
        """Add the last observations and statistics of some rows to ``info``."""
        mask = info.setdefault("_final_obs", np.zeros(self.num_envs, bool))
        mask[rows], info["_final_info"] = True, mask
        final = info.setdefault("final_obs", np.full(self.num_envs, None))
        for row, last in zip(rows, iterate(self.observation_space, ended.observe()), strict=True):
            final[row] = last
        stats = info.setdefault("final_info", {})
        for key, values in stats_info(ended.stats).items():
            stats.setdefault(key, np.zeros(self.num_envs, values.dtype))[rows] = values
            stats[f"_{key}"] = mask

    def _observe(self) -> Any:
        if len(self.groups) == 1:
            return self.groups[0][1].observe()
        seen = np.empty(self.observation_space.shape or (), self.observation_space.dtype)
        for rows, episodes in self.groups:
            seen[rows] = episodes.observe()
        return seen

    def save_state(self) -> Info:
        return {"groups": [episodes.save_state() for _, episodes in self.groups]}

    def load_state(self, state: Info) -> None:
        for (_, episodes), saved in zip(self.groups, state["groups"], strict=True):
            episodes.load_state(saved)


def checked_actions(actions: Any, count: int, factors: tuple[int, ...]) -> Ints:
    """Return ``(count,)`` actions, or raise: compiled code does not check its indices."""
    chosen: Ints = np.asarray(actions).astype(np.int64, casting="same_kind").reshape(count)
    if chosen.min() < 0 or chosen.max() >= math.prod(factors):
        raise ValueError(f"an action must be from 0 to {math.prod(factors) - 1}")
    return chosen


def stats_info(stats: Stats) -> Info:
    return {**stats, "playable": stats.playable, "win": stats.wins}
