"""Adapting a Gymnasium vector env to Stable-Baselines3's ``VecEnv``."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

import rlkernel
from rlkernel_pcgrl.envs.core import seeds
from rlkernel_pcgrl.envs.core.task import LevelTask
from rlkernel_pcgrl.envs.registered.replay import ReplayableVector
from rlkernel_pcgrl.policies.actor import discretize


def make_vector(
    run: rlkernel.Run, count: int, task: LevelTask | None = None
) -> VectorEnv[Any, Any, Any]:
    """Make a vector of ``count`` of the run's env, whether its component makes one or all.

    ``task`` is the trainer's copy of an env of levels, with its policy's inputs or its split.
    """
    if task and run.config.env and task is not run.config.env.instance:
        made = task.make_env(run, count)
    else:
        made = run.make_env(count)
    if isinstance(made, gymnasium.Env):
        envs = [made, *(run.make_env(count) for _ in range(count - 1))]
        return ReplayableVector([lambda env=env: env for env in envs])
    if not isinstance(made, VectorEnv):
        raise rlkernel.InputError(
            f"{run.config.env} made a {type(made).__name__}, not a Gymnasium env"
        )
    if made.metadata.get("autoreset_mode") is not AutoresetMode.SAME_STEP:
        raise rlkernel.InputError(
            f"the vector of {run.config.env} needs the autoreset mode SAME_STEP"
        )
    return made


class VecEnvAdapter(VecEnv):
    """A ``VecEnv`` that records episode returns.

    With ``continuous``, for a stored Gaussian policy, a discrete action is one number per choice,
    and the largest wins. Each factor of an action (wide's row, column and tile) has its own.
    """

    def __init__(self, vector: VectorEnv[Any, Any, Any], *, continuous: bool, levels: bool) -> None:
        self.vector = vector
        self._derive_seed = rlkernel.derive_seed if levels else seeds.for_any_env
        self.finished: list[tuple[float, int]] = []
        """The return and length of each episode that has ended; the reader clears it."""
        self.returns = np.zeros(vector.num_envs)
        self.lengths = np.zeros(vector.num_envs, np.int64)
        self._seed: int | None = None
        self._factors: tuple[int, ...] = ()
        actions = vector.single_action_space
        if continuous and isinstance(actions, spaces.Discrete):
            self._factors = getattr(vector.unwrapped, "action_factors", (int(actions.n),))
            actions = spaces.Box(-1, 1, (sum(self._factors),), np.float32)
        super().__init__(vector.num_envs, vector.single_observation_space, actions)

    def decode(self, actions: Any) -> Any:
        """Convert the model's actions to the env's."""
        return discretize(actions, self._factors) if self._factors else actions

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        # Not seed + index, which would give the envs of seed 0 to seed 1 as well.
        self._seed = None if seed is None else self._derive_seed(seeds.TRAINING, seed)
        return [self._seed] * self.num_envs

    def reset(self) -> Any:
        observations, _ = self.vector.reset(seed=self._seed)
        self._seed = None
        return observations

    def step_async(self, actions: Any) -> None:
        self._actions = self.decode(actions)

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self.vector.step(self._actions)
        ended = terminated | truncated
        self.returns += rewards
        self.lengths += 1
        infos: list[dict[str, Any]] = [{}] * self.num_envs  # Shared, since nothing writes to it.
        for row in np.flatnonzero(truncated & ~terminated):
            final = info["final_obs"][row]
            infos[row] = {"terminal_observation": final, "TimeLimit.truncated": True}
        self.finished += zip(
            self.returns[ended].tolist(), self.lengths[ended].tolist(), strict=True
        )
        self.returns[ended], self.lengths[ended] = 0, 0
        return observations, rewards.astype(np.float32), ended, infos

    def close(self) -> None:
        self.vector.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self.vector, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self.vector, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        return [getattr(self.vector, method_name)(*args, **kwargs)]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
