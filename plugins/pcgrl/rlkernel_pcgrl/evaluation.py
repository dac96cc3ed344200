"""Validation and evaluation: every system plays the same held-out episodes to their ends.

Taking the first episodes to end from a stream of them would favour the short ones.
"""

import functools
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import attrs
import numpy as np
from gymnasium.vector import VectorEnv

import rlkernel
from rlkernel import Result
from rlkernel_pcgrl import search, seeds
from rlkernel_pcgrl.arrays import Floats, Ints
from rlkernel_pcgrl.envs.episodes import Episodes
from rlkernel_pcgrl.envs.spec import TaskSpec
from rlkernel_pcgrl.rollouts import (
    MAX_STEPS,
    LevelGenerator,
    PolicyFn,
    policy_generator,
    run_episodes,
)

_POLICY_BUDGET = 8e6  # Levels, times cells, times edits.
_SEARCH_BUDGET = 1.5e9  # Cells read, at the most, by one search over all of its levels.


@attrs.frozen
class LevelEvaluator:
    run: rlkernel.Run
    task: TaskSpec

    @property
    def default_episodes(self) -> int:
        return int(np.clip(_POLICY_BUDGET // (self.task.cells * self.task.max_changes), 4, 1000))

    def start(self, count: int, stream: int) -> Episodes:
        return Episodes.start(self.task, count, np.random.default_rng(rlkernel.derive_seed(stream)))

    def episodes(self, policy: PolicyFn, count: int, stream: int) -> tuple[Floats, Ints]:
        """Each episode's return under the run's rewards, and its length."""
        rollout = policy_generator(policy, self.run.reward)(self.start(count, stream))
        return rollout.returns, rollout.lengths

    def evaluate(self, policies: Mapping[str, PolicyFn], count: int) -> list[Result]:
        systems = [
            ("untrained", policy_generator(policies["untrained"]), count),
            *self._baselines(count),
            ("trained", policy_generator(policies["trained"]), count),
        ]
        return [
            row for name, generate, n in systems for row in self._rows(name, generate, n, count)
        ]

    def _baselines(self, count: int) -> Iterator[tuple[str, LevelGenerator, int]]:
        """Yield each search baseline, with the number of maps that fit its compute budget."""
        if self.task.representation == "narrow":
            yield (
                "greedy at the cursor",
                functools.partial(run_episodes, act=search.greedy_at_cursor),
                count,
            )
        for name, width in [("greedy search", 1), ("beam search", search.BEAM_WIDTH)]:
            affordable = min(500, int(_SEARCH_BUDGET // search.cost(self.task, width)))
            if affordable >= min(count, 20):
                yield name, functools.partial(search.beam, width=width), min(count, affordable)
            else:
                self.run.log.info("no_search", message=f"The table leaves out {name}, as too slow")

    def _rows(self, system: str, generate: LevelGenerator, count: int, of: int) -> list[Result]:
        start = self.start(of, seeds.EVALUATION).take(np.arange(count))
        began = time.process_time()
        stats = generate(start).stats
        milliseconds = 1000 * (time.process_time() - began) / count
        return [
            Result.of_share(system, "meets every goal", stats.meets_every_goal),
            Result.of_share(system, "wins", stats.wins),
            Result.of_share(system, "playable", stats.playable),
            Result(system, "ms per level", float(f"{milliseconds:.2g}")),
        ]


@attrs.frozen
class ReturnEvaluator:
    """Evaluates a policy on any other env, by the return and length of fresh episodes."""

    make_env: Callable[[int], VectorEnv[Any, Any, Any]]
    seed_bits: int
    default_episodes: int = 40

    def episodes(self, policy: PolicyFn, count: int, stream: int) -> tuple[Floats, Ints]:
        env = self.make_env(min(count, 10))
        try:
            rounds = range(-(-count // env.num_envs))
            wide = [rlkernel.derive_seed(stream, each) for each in rounds]
            rollout = [self._round(env, policy, seeds.narrowed(s, self.seed_bits)) for s in wide]
        finally:
            env.close()
        returns, lengths = zip(*rollout, strict=True)
        return np.concatenate(returns)[:count], np.concatenate(lengths)[:count]

    def _round(
        self, env: VectorEnv[Any, Any, Any], policy: PolicyFn, seed: int
    ) -> tuple[Floats, Ints]:
        observations, _ = env.reset(seed=seed)
        returns, lengths = np.zeros(env.num_envs), np.zeros(env.num_envs, np.int64)
        active = np.ones(env.num_envs, bool)
        while active.any() and lengths.max() < MAX_STEPS:
            observations, rewards, terminated, truncated, _ = env.step(policy(observations))
            returns += rewards * active
            lengths += active
            active &= ~(terminated | truncated)
        return returns, lengths

    def evaluate(self, policies: Mapping[str, PolicyFn], count: int) -> list[Result]:
        rows = []
        for system, policy in policies.items():
            returns, lengths = self.episodes(policy, count, seeds.EVALUATION)
            rows += [
                Result.of_mean(system, "return", returns),
                Result.of_mean(system, "length", lengths),
            ]
        return rows
