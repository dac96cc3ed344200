"""Level editing as a Gymnasium ``Env`` and ``VectorEnv``."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space, iterate

from rlkernel_pcgrl.arrays import Flags, Floats, Ints, Levels
from rlkernel_pcgrl.batch import LevelBatch
from rlkernel_pcgrl.envs.tiles import observations
from rlkernel_pcgrl.envs.tiles.episodes import Episodes
from rlkernel_pcgrl.envs.tiles.options import TaskSpec
from rlkernel_pcgrl.envs.tiles.representations import representation
from rlkernel_pcgrl.formats import picture, text
from rlkernel_pcgrl.rewards.level_quality import LevelQuality

Reward: TypeAlias = Callable[[LevelBatch], Floats]
Info: TypeAlias = dict[str, Any]
_METADATA = {"render_modes": ["ansi", "rgb_array"], "render_fps": 10}


class _LevelEnvBase:
    """The base class of ``LevelEnv`` and ``LevelVectorEnv``."""

    episodes: Episodes
    render_mode: str | None

    def _configure(
        self, task: TaskSpec, reward: Reward | None, render_mode: str | None
    ) -> tuple[gymnasium.Space[Any], gymnasium.Space[Any]]:
        self.task, self.render_mode = task, render_mode
        self._reward = reward or LevelQuality().compute_reward
        self.action_factors = representation(task).factors
        return observations.space(task), gymnasium.spaces.Discrete(math.prod(self.action_factors))

    def _reset(
        self, count: int, rng: np.random.Generator, options: Info | None, seed: int | None
    ) -> None:
        levels, first = None, seed is not None or not hasattr(self, "episodes")
        if options and "map" in options:
            levels = np.broadcast_to(options["map"], (count, *self.task.shape)).copy()
        self.episodes = Episodes.start(self.task, count, rng, levels, first=first)

    def _step(self, actions: Any) -> tuple[Floats, Flags, Flags]:
        chosen: Ints = (
            np.asarray(actions).astype(np.int64, casting="same_kind").reshape(len(self.episodes))
        )
        if chosen.min() < 0 or chosen.max() >= math.prod(self.action_factors):
            raise ValueError(f"an action must be from 0 to {math.prod(self.action_factors) - 1}")
        batch, terminated = self.episodes.step(chosen)
        return self._reward(batch), terminated, batch.ended & ~terminated

    def _info(self) -> Info:
        stats = self.episodes.stats
        return {**stats, "playable": stats.playable, "win": stats.wins}

    def _draw(self, level: Levels) -> Any:
        if self.render_mode == "ansi":
            return text.draw(self.task.rules, level)
        return np.asarray(picture.draw(self.task.rules, level)) if self.render_mode else None


class LevelEnv(_LevelEnvBase, gymnasium.Env[Any, Any]):
    """A Gymnasium env with the options of the env ``pcgrl``. ``reset`` takes the option ``map``."""

    metadata = _METADATA

    def __init__(
        self, reward: Reward | None = None, render_mode: str | None = None, **options: Any
    ) -> None:
        self.observation_space, self.action_space = self._configure(
            TaskSpec(**options), reward, render_mode
        )

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        super().reset(seed=seed)
        self._reset(1, self.np_random, options, seed)
        return self._observe()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        rewards, terminated, truncated = self._step(action)
        observation, info = self._observe()
        return observation, float(rewards[0]), bool(terminated[0]), bool(truncated[0]), info

    def _observe(self) -> tuple[Any, Info]:
        seen = observations.observe(self.episodes)
        first = {key: part[0] for key, part in seen.items()} if isinstance(seen, dict) else seen[0]
        return first, {key: values[0].item() for key, values in self._info().items()}

    def render(self) -> Any:
        return self._draw(self.episodes.levels[0])


class LevelVectorEnv(_LevelEnvBase, VectorEnv[Any, Any, Any]):
    """A Gymnasium vector env of many levels in one process, with same-step autoreset."""

    metadata = _METADATA | {"autoreset_mode": AutoresetMode.SAME_STEP}
    observe_terminated = True
    """Turn this off to get ``final_obs`` only for truncated episodes, which is quicker."""

    def __init__(
        self,
        num_envs: int = 1,
        reward: Reward | None = None,
        render_mode: str | None = None,
        task: TaskSpec | None = None,
        **options: Any,
    ) -> None:
        observed, acted = self._configure(task or TaskSpec(**options), reward, render_mode)
        self.num_envs = num_envs
        self.single_observation_space, self.single_action_space = observed, acted
        self.observation_space = batch_space(observed, num_envs)
        self.action_space = batch_space(acted, num_envs)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        super().reset(seed=seed)
        self._reset(self.num_envs, self.np_random, options, seed)
        return observations.observe(self.episodes), {}

    def step(self, actions: Any) -> tuple[Any, Floats, Flags, Flags, Info]:
        rewards, terminated, truncated = self._step(actions)
        ended = terminated | truncated
        info: Info = {}
        (rows,) = ended.nonzero()
        if len(rows):
            final = np.full(self.num_envs, None)
            observed = rows if self.observe_terminated else np.flatnonzero(truncated)
            if len(observed):
                seen = observations.observe(self.episodes.take(observed))
                for row, last in zip(observed, iterate(self.observation_space, seen), strict=False):
                    final[row] = last
            stats = self._info()
            masks = {f"_{key}": ended for key in stats}
            info = {"final_obs": final, "_final_obs": ended}
            info |= {"final_info": stats | masks, "_final_info": ended}
            self.episodes.restart(rows)
        return observations.observe(self.episodes), rewards, terminated, truncated, info

    def render(self) -> Any:
        return tuple(map(self._draw, self.episodes.levels)) if self.render_mode else None

    def save_state(self) -> Info:
        return self.episodes.state()

    def load_state(self, state: Info) -> None:
        self.episodes.load_state(state)
