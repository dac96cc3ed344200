"""Validation and evaluation: every system plays the same held-out episodes to their ends.

Taking the first episodes to end from a stream of them would favour the short ones.
"""

import collections
import contextlib
import functools
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, TypeAlias

import attrs
import numpy as np
from gymnasium.vector import VectorEnv

import rlkernel
from rlkernel import Result, Score
from rlkernel_pcgrl import search, seeds
from rlkernel_pcgrl.arrays import Floats, Ints
from rlkernel_pcgrl.batch import LevelBatch
from rlkernel_pcgrl.envs.episodes import Episodes
from rlkernel_pcgrl.envs.spec import TaskSpec
from rlkernel_pcgrl.rewards.level_quality import LevelQuality
from rlkernel_pcgrl.rollouts import (
    MAX_STEPS,
    LevelGenerator,
    PolicyFn,
    policy_generator,
    run_episodes,
)

_POLICY_BUDGET = 8e6  # Levels, times cells, times edits.
_SEARCH_BUDGET = 1.5e9  # Cells read, at the most, by one search over all of its levels.

_Sums: TypeAlias = dict[str, Floats]
"""Each episode's sum over its steps, by the name of the measure."""


def _zeros(count: int) -> _Sums:
    return collections.defaultdict(lambda: np.zeros(count))


def _compare_means(measure: str, sums: Mapping[str, _Sums], weight: float = 1) -> list[Result]:
    better: Literal["higher", "lower"] = "lower" if weight < 0 else "higher"
    scores = {system: Score.of_mean(each[measure], better=better) for system, each in sums.items()}
    return rlkernel.compare(measure, scores)


def _compare_rewards(run: rlkernel.Run, sums: Mapping[str, _Sums]) -> list[Result]:
    """Return the table's rows for each of the run's rewards, unweighted."""
    rows = []
    for label, term in run.config.rewards.items():
        if all(f"reward {label}" in each for each in sums.values()):
            rows += _compare_means(f"reward {label}", sums, term.weight)
    return rows


class _RewardRecorder:
    """Sums the run's rewards over each episode of level editing."""

    def __init__(self, run: rlkernel.Run, count: int) -> None:
        self.run, self.sums = run, _zeros(count)
        self.seconds = 0.0
        """The CPU time spent on rewards, which is no part of making a level."""

    def __call__(self, rows: Ints, batch: LevelBatch) -> None:
        began = time.process_time()
        with self.run.recording_rewards() as calls:
            self.sums["return"][rows] += self.run.reward(batch)
        for label, scores in calls[0].items():
            self.sums[f"reward {label}"][rows] += np.nan_to_num(scores)  # None adds nothing.
        self.seconds += time.process_time() - began


@attrs.frozen
class LevelEvaluator:
    """Evaluates a level policy beside the untrained one and search, on the same start maps."""

    run: rlkernel.Run
    task: TaskSpec

    @property
    def default_episodes(self) -> int:
        return int(np.clip(_POLICY_BUDGET // (self.task.cells * self.task.max_changes), 4, 1000))

    def start(self, count: int, stream: int) -> Episodes:
        return Episodes.start(self.task, count, np.random.default_rng(rlkernel.derive_seed(stream)))

    def episodes(self, policy: PolicyFn, count: int, stream: int) -> tuple[Floats, Ints]:
        """Return each episode's return under the run's rewards, and its length."""
        recorder = _RewardRecorder(self.run, count)
        rollout = policy_generator(policy, recorder)(self.start(count, stream))
        return recorder.sums["return"], rollout.lengths

    def evaluate(self, policies: Mapping[str, PolicyFn], count: int) -> list[Result]:
        """Return the closing table's rows. The verdict is on the first measure."""
        recorders = {system: _RewardRecorder(self.run, count) for system in policies}
        untrained, trained = (
            (system, policy_generator(policies[system], recorders[system]), count)
            for system in ("untrained", "trained")
        )
        stats, times = {}, []
        for system, generate, maps in [untrained, *self._baselines(count), trained]:
            start = self.start(count, seeds.EVALUATION).take(np.arange(maps))
            began = time.process_time()
            stats[system] = generate(start).stats
            seconds = time.process_time() - began
            seconds -= recorders[system].seconds if system in recorders else 0
            times.append(Result(system, "ms per level", float(f"{1000 * seconds / maps:.2g}")))
        goals = {system: Score.of_share(each.meets_every_goal) for system, each in stats.items()}
        quality = [
            *rlkernel.compare("meets every goal", goals),
            *(Result.of_share(system, "wins", each.wins) for system, each in stats.items()),
            *(Result.of_share(system, "playable", each.playable) for system, each in stats.items()),
            *times,
        ]
        sums = {system: each.sums for system, each in recorders.items()}
        terms, rewards = self.run.config.rewards.values(), _compare_rewards(self.run, sums)
        if len(terms) > 1:
            rewards = _compare_means("return", sums) + rewards
        trains_for_goals = any(isinstance(t.instance, LevelQuality) and t.weight for t in terms)
        return quality + rewards if trains_for_goals else rewards + quality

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


@attrs.frozen
class ReturnEvaluator:
    """Evaluates a policy on any other env, by the return and length of fresh episodes."""

    run: rlkernel.Run
    make_env: Callable[[int], VectorEnv[Any, Any, Any]]
    seed_bits: int
    default_episodes: int = 40

    def episodes(self, policy: PolicyFn, count: int, stream: int) -> tuple[Floats, Ints]:
        """Return each episode's return, with the env's own reward, and its length."""
        sums = self._play(policy, count, stream)
        return sums["return"], sums["length"].astype(np.int64)

    def evaluate(self, policies: Mapping[str, PolicyFn], count: int) -> list[Result]:
        """Return the closing table's rows. The verdict is on the return."""
        sums = {name: self._play(each, count, seeds.EVALUATION) for name, each in policies.items()}
        lengths = [Result.of_mean(name, "length", each["length"]) for name, each in sums.items()]
        return _compare_means("return", sums) + lengths + _compare_rewards(self.run, sums)

    def _play(self, policy: PolicyFn, count: int, stream: int) -> _Sums:
        with contextlib.closing(self.make_env(min(count, 10))) as env:
            rounds = [
                self._round(env, policy, rlkernel.derive_seed(stream, each))
                for each in rlkernel.track(range(-(-count // env.num_envs)), "Playing episodes")
            ]
        return {key: np.concatenate([each[key] for each in rounds])[:count] for key in rounds[0]}

    def _round(self, env: VectorEnv[Any, Any, Any], policy: PolicyFn, seed: int) -> _Sums:
        """Play one episode in each of the vector's envs."""
        observations, _ = env.reset(seed=seeds.narrowed(seed, self.seed_bits))
        sums, active = _zeros(env.num_envs), np.ones(env.num_envs, bool)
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
