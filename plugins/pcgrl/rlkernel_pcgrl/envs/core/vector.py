"""Episodes with candidate edits as a Gymnasium vector env, and the hook that makes one."""

import collections
from typing import Any

import attrs
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

import rlkernel
from rlkernel_pcgrl.arrays import Flags, Floats, Ints
from rlkernel_pcgrl.envs.core.episodes import CandidateEpisodes
from rlkernel_pcgrl.envs.core.task import CandidateSpec
from rlkernel_pcgrl.envs.tiles.gym import Info, Reward


@attrs.frozen(kw_only=True)
class CandidateTask(CandidateSpec):
    """The base class of the env components with candidate edits."""

    @rlkernel.hookimpl
    def make_env(self, run: rlkernel.Run, count: int) -> Any:
        if run.training and not run.config.rewards:
            raise rlkernel.InputError("rewards: there is none; add rewards.level_quality.weight=1")
        task = self.split_by(run) if run.training else self
        with rlkernel.progress("Learning the game, and compiling its rules on first use"):
            return CandidateVectorEnv(count, task, run.reward)


class CandidateVectorEnv(VectorEnv[Any, Any, Any]):
    """A vector env with same-step autoreset. Each row keeps to one size of level."""

    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}  # noqa: RUF012 (Gymnasium's own field)

    def __init__(self, num_envs: int, task: CandidateSpec, reward: Reward) -> None:
        self.num_envs, self.task, self._reward = num_envs, task, reward
        groups, channels, level_inputs = task.layout
        inputs = sum(groups) * channels + level_inputs
        self.single_observation_space = spaces.Box(-np.inf, np.inf, (inputs,), np.float32)
        self.single_action_space = spaces.Discrete(sum(groups))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._groups: list[tuple[Ints, CandidateEpisodes]] = []
        self._by_shape = collections.defaultdict(list)
        for sketch in task.sketches("train"):
            self._by_shape[sketch.shape].append(sketch)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        super().reset(seed=seed)
        sketches = self.task.sketches("train")
        firsts = [sketches[row % len(sketches)] for row in range(self.num_envs)]
        self._groups = list(self.task.start_groups(firsts, self.np_random))
        for _, episodes in self._groups:  # Or else all rows would stay in the same phase.
            episodes.steps[:] = self.np_random.integers(episodes.edit_limit, size=len(episodes))
        return self._observe(), {}

    def step(self, actions: Any) -> tuple[Any, Floats, Flags, Flags, Info]:
        rewards, ended = np.zeros(self.num_envs), np.zeros(self.num_envs, bool)
        for rows, episodes in self._groups:
            batch = episodes.step(np.asarray(actions, np.int64)[rows])
            rewards[rows], ended[rows] = self._reward(batch), batch.ended
            if len(done := np.flatnonzero(batch.ended)):
                pool = self._by_shape[episodes.levels.shape[1:]]
                drawn = [pool[each] for each in self.np_random.integers(len(pool), size=len(done))]
                ((_, fresh),) = self.task.start_groups(drawn, self.np_random)
                episodes.put(done, fresh)
        # The policy sees the edits that are left, so their end terminates an episode too.
        return self._observe(), rewards, ended, np.zeros_like(ended), {}

    def _observe(self) -> Floats:
        if len(self._groups) == 1:
            return self._groups[0][1].observe()
        seen = np.concatenate([episodes.observe() for _, episodes in self._groups])
        return seen[np.argsort(np.concatenate([rows for rows, _ in self._groups]))]

    def save_state(self) -> Info:
        arrays = [episodes.arrays() for _, episodes in self._groups]
        return {"groups": arrays, "generator": self.np_random.bit_generator.state}

    def load_state(self, state: Info) -> None:
        for (_, episodes), arrays in zip(self._groups, state["groups"], strict=True):
            for name, array in arrays.items():
                setattr(episodes, name, array.copy())
        self.np_random.bit_generator.state = state["generator"]
