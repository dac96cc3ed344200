"""Evaluating a policy on any Gymnasium env."""

import contextlib
from collections.abc import Callable, Mapping
from typing import Any

import attrs
import numpy as np
from gymnasium.vector import VectorEnv

import rlkernel
from rlkernel import Result, Score
from rlkernel_pcgrl.arrays import Floats, Ints
from rlkernel_pcgrl.envs.core import seeds
from rlkernel_pcgrl.envs.core.rollouts import (
    MAX_STEPS,
    PolicyFn,
)
from rlkernel_pcgrl.evaluation.rewards import EpisodeSums


@attrs.frozen
class ReturnEvaluator:
    """Evaluates a policy on any other env, by the return and length of fresh episodes."""

    run: rlkernel.Run
    make_env: Callable[[int], VectorEnv[Any, Any, Any]]
    default_episodes: int = 40

    def episodes(self, policy: PolicyFn, count: int, stream: int) -> tuple[Floats, Ints]:
        """Return each episode's return, with the env's own reward, and its length."""
        sums, lengths = self._play(policy, count, stream)
        return sums.returns, lengths

    def evaluate(self, policies: Mapping[str, PolicyFn], count: int) -> list[Result]:
        """Return the closing table's rows. The verdict is on the return."""
        played = {name: self._play(act, count, seeds.EVALUATION) for name, act in policies.items()}
        returns = {
            name: Score.of_mean(sums.returns, better="higher") for name, (sums, _) in played.items()
        }
        rows = rlkernel.compare("return", returns)
        rows += [Result.of_mean(name, "length", lengths) for name, (_, lengths) in played.items()]
        rewards = {name: sums.rewards for name, (sums, _) in played.items()}
        return self.run.closing_table(rows, rewards, headline="return")

    def _play(self, policy: PolicyFn, count: int, stream: int) -> tuple[EpisodeSums, Ints]:
        """Play in rounds, each of one episode in every env of a vector."""
        sums, lengths = EpisodeSums(count), np.zeros(count, np.int64)
        with contextlib.closing(self.make_env(min(count, 10))) as env:
            for turn in rlkernel.track(range(-(-count // env.num_envs)), "Playing episodes"):
                observations, _ = env.reset(seed=seeds.for_any_env(stream, turn))
                rows = turn * env.num_envs + np.arange(env.num_envs)
                active = rows < count
                while active.any() and lengths[rows[active]].max() < MAX_STEPS:
                    with self.run.recording_rewards() as calls:
                        observations, rewards, ended, cut, _ = env.step(policy(observations))
                    # Scores of anything but the whole vector at once cannot be told apart by row.
                    scores = calls[0].items() if len(calls) == 1 else ()
                    own = {
                        label: each[active] for label, each in scores if each.shape == rows.shape
                    }
                    sums.add(rows[active], rewards[active], own)
                    lengths[rows[active]] += 1
                    active &= ~(ended | cut)
        return sums, lengths
