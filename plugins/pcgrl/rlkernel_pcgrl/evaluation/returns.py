"""Evaluating a policy on any Gymnasium env."""

import contextlib
from collections.abc import Callable, Mapping
from typing import Any

import attrs
import numpy as np
from gymnasium.vector import VectorEnv

import rlkernel
from rlkernel import Result
from rlkernel_pcgrl.arrays import Floats, Ints
from rlkernel_pcgrl.envs.core import seeds
from rlkernel_pcgrl.envs.core.rollouts import (
    MAX_STEPS,
    PolicyFn,
)
from rlkernel_pcgrl.evaluation.rewards import (
    Sums,
    compare_means,
    compare_rewards,
    zeros,
)


@attrs.frozen
class ReturnEvaluator:
    """Evaluates a policy on any other env, by the return and length of fresh episodes."""

    run: rlkernel.Run
    make_env: Callable[[int], VectorEnv[Any, Any, Any]]
    default_episodes: int = 40

    def episodes(self, policy: PolicyFn, count: int, stream: int) -> tuple[Floats, Ints]:
        """Return each episode's return, with the env's own reward, and its length."""
        sums = self._play(policy, count, stream)
        return sums["return"], sums["length"].astype(np.int64)

    def evaluate(self, policies: Mapping[str, PolicyFn], count: int) -> list[Result]:
        """Return the closing table's rows. The verdict is on the return."""
        sums = {name: self._play(each, count, seeds.EVALUATION) for name, each in policies.items()}
        lengths = [Result.of_mean(name, "length", each["length"]) for name, each in sums.items()]
        return compare_means("return", sums) + lengths + compare_rewards(self.run, sums)

    def _play(self, policy: PolicyFn, count: int, stream: int) -> Sums:
        with contextlib.closing(self.make_env(min(count, 10))) as env:
            rounds = [
                self._round(env, policy, seeds.for_any_env(stream, each))
                for each in rlkernel.track(range(-(-count // env.num_envs)), "Playing episodes")
            ]
        return {key: np.concatenate([each[key] for each in rounds])[:count] for key in rounds[0]}

    def _round(self, env: VectorEnv[Any, Any, Any], policy: PolicyFn, seed: int) -> Sums:
        """Play one episode in each of the vector's envs."""
        observations, _ = env.reset(seed=seed)
        sums, active = zeros(env.num_envs), np.ones(env.num_envs, bool)
        while active.any() and sums["length"].max() < MAX_STEPS:
            with self.run.recording_rewards() as calls:
                observations, rewards, terminated, truncated, _ = env.step(policy(observations))
            sums["return"] += rewards * active
            sums["length"] += active
            # An env that scores anything but its whole vector at once cannot be told apart by row.
            for label, scores in calls[0].items() if len(calls) == 1 else ():
                if scores.shape == active.shape:
                    sums[f"reward {label}"] += np.nan_to_num(scores) * active
            active &= ~(terminated | truncated)
        return sums
