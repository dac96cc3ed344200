"""The env ``pcgrl`` as a Gymnasium ``Env`` and ``VectorEnv``, for use with any library."""

import math
from typing import Any

import gymnasium
import numpy as np

from rlkernel_pcgrl.arrays import Levels
from rlkernel_pcgrl.envs.core.vector import Info, Reward, TaskVectorEnv, checked_actions, stats_info
from rlkernel_pcgrl.envs.tiles.episodes import TileEpisodes
from rlkernel_pcgrl.envs.tiles.task import TileTask
from rlkernel_pcgrl.formats import picture, text
from rlkernel_pcgrl.rewards.level_quality import LevelQuality

_METADATA = {"render_modes": ["ansi", "rgb_array"], "render_fps": 10}


class LevelEnv(gymnasium.Env[Any, Any]):
    """A Gymnasium env with the options of the env ``pcgrl``. ``reset`` takes the option ``map``."""

    metadata = _METADATA
    episodes: TileEpisodes

    def __init__(
        self, reward: Reward | None = None, render_mode: str | None = None, **options: Any
    ) -> None:
        self.task, self.render_mode = TileTask(**options), render_mode
        self._reward = reward or LevelQuality().compute_reward
        self.action_factors = self.task.action_factors
        self.observation_space = self.task.observation_space
        self.action_space = gymnasium.spaces.Discrete(math.prod(self.action_factors))

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        super().reset(seed=seed)
        if options and "map" in options:
            self.episodes = _start_on(options["map"], self.task, 1, self.np_random)
        else:
            first = seed is not None or not hasattr(self, "episodes")
            self.episodes = TileEpisodes.at_random(self.task, 1, self.np_random, first=first)
        return self._observe()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        batch = self.episodes.step(checked_actions(action, 1, self.action_factors))
        (observation, info), truncated = self._observe(), bool(self.episodes.truncated()[0])
        terminated = bool(batch.ended[0]) and not truncated
        return observation, float(self._reward(batch)[0]), terminated, truncated, info

    def _observe(self) -> tuple[Any, Info]:
        seen, info = self.episodes.observe(), stats_info(self.episodes.stats)
        first = {key: part[0] for key, part in seen.items()} if isinstance(seen, dict) else seen[0]
        return first, {key: values[0].item() for key, values in info.items()}

    def render(self) -> Any:
        return self.render_mode and _draw(self.episodes.levels[0], self.task, self.render_mode)


class LevelVectorEnv(TaskVectorEnv):
    """Many of ``LevelEnv`` in one process, with same-step autoreset."""

    metadata = _METADATA | TaskVectorEnv.metadata
    observe_terminated = True
    task: TileTask

    def __init__(
        self,
        num_envs: int = 1,
        reward: Reward | None = None,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(TileTask(**options), num_envs, reward or LevelQuality().compute_reward)
        self.render_mode = render_mode

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        seen, info = super().reset(seed=seed)
        if options and "map" in options:
            episodes = _start_on(options["map"], self.task, self.num_envs, self.np_random)
            self.groups, seen = [(np.arange(self.num_envs), episodes)], episodes.observe()
        return seen, info

    def render(self) -> Any:
        levels = (level for _, episodes in self.groups for level in episodes.levels)
        return self.render_mode and tuple(_draw(e, self.task, self.render_mode) for e in levels)


def _start_on(level: Any, task: TileTask, count: int, rng: np.random.Generator) -> TileEpisodes:
    return TileEpisodes.start(task, np.broadcast_to(level, (count, *task.shape)).copy(), rng)


def _draw(level: Levels, task: TileTask, mode: str) -> Any:
    if mode == "ansi":
        return text.draw(task.rules, level)
    return np.asarray(picture.draw(task.rules, level))
