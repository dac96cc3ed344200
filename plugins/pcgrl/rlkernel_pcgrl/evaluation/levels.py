"""Evaluating a level policy beside the untrained one and its task's baselines."""

import time
from collections.abc import Mapping
from operator import attrgetter
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

import rlkernel
from rlkernel import Result, Score
from rlkernel_pcgrl.arrays import Floats, Ints
from rlkernel_pcgrl.envs.core import seeds
from rlkernel_pcgrl.envs.core.episodes import Episodes, Groups
from rlkernel_pcgrl.envs.core.rollouts import Baseline, PolicyFn, Rollout, by_policy
from rlkernel_pcgrl.envs.core.task import LevelTask, Split
from rlkernel_pcgrl.evaluation.rewards import EpisodeSums
from rlkernel_pcgrl.rewards.level_quality import LevelQuality

_HEADLINE = "meets every goal"
_LEAST_CASES = 20
"""A baseline that has the time for fewer is left out."""


@attrs.frozen
class _Outcome:
    """What one system made of the held-out starts: a rollout for each size of level."""

    rows: Ints
    """The number of each case, in the order of the rollouts."""
    rollouts: list[Rollout]
    seconds: float

    def by_case(self, field: str) -> NDArray[Any]:
        """Return a field of the rollouts, such as ``stats.playable``, in the order of the cases."""
        return np.concatenate([*map(attrgetter(field), self.rollouts)])[self.rows.argsort()]


@attrs.frozen
class LevelEvaluator:
    run: rlkernel.Run
    task: LevelTask

    @property
    def default_episodes(self) -> int:
        return self.task.test_episodes

    def starts(self, count: int, stream: int) -> Groups:
        """Start all of a stream's episodes, before any system's random choices can change them."""
        split: Split = "test" if stream == seeds.EVALUATION else "validation"
        rng = np.random.default_rng(rlkernel.derive_seed(stream))
        return self.task.start_split(split, count, rng)

    def episodes(self, policy: PolicyFn, count: int, stream: int) -> tuple[Floats, Ints]:
        """Return each episode's return under the run's rewards, and its length."""
        outcome = self._of_policy(policy, count, stream, sums := EpisodeSums(count))
        return sums.returns, outcome.by_case("lengths")

    def evaluate(self, policies: Mapping[str, PolicyFn], count: int) -> list[Result]:
        """Return the closing table's rows. The verdict is on what the run trained for."""
        sums = {system: EpisodeSums(count) for system in policies}
        made = {
            system: self._of_policy(policy, count, seeds.EVALUATION, sums[system])
            for system, policy in policies.items()
        }
        for name, baseline in self.task.baselines().items():
            if baseline.affordable >= min(count, _LEAST_CASES):
                made[name] = self._of_baseline(baseline, count)
            else:
                self.run.log.info("no_search", message=f"The table leaves out {name}, as too slow")
        goals = {s: Score.of_share(e.by_case("stats.meets_every_goal")) for s, e in made.items()}
        rows = rlkernel.compare(_HEADLINE, goals)
        rows += [Result.of_share(s, "playable", made[s].by_case("stats.playable")) for s in made]
        rows += self.task.measures({system: each.rollouts for system, each in made.items()})
        for system, each in made.items():
            milliseconds = 1000 * each.seconds / len(each.rows)
            rows.append(Result(system, "ms per level", float(f"{milliseconds:.2g}")))
        rewards = {system: each.rewards for system, each in sums.items()}
        rows = self.run.closing_table(rows, rewards, headline=self._headline)
        held_out = self.task.holds_out
        return [attrs.evolve(row, held_out=held_out) for row in rows]

    @property
    def _headline(self) -> str | None:
        terms = self.run.config.rewards.values()
        for_goals = any(isinstance(term.instance, LevelQuality) and term.weight for term in terms)
        return _HEADLINE if for_goals or not terms else None

    def _of_policy(self, policy: PolicyFn, count: int, stream: int, sums: EpisodeSums) -> _Outcome:
        def played(rows: Ints, start: Episodes) -> Rollout:
            generate = by_policy(policy, lambda some, step: sums.score(self.run, rows[some], step))
            return generate(start)

        began, groups = time.process_time(), self.starts(count, stream)
        rollouts = [played(*group) for group in groups]
        seconds = time.process_time() - began - sums.seconds
        return _Outcome(np.concatenate([rows for rows, _ in groups]), rollouts, seconds)

    def _of_baseline(self, baseline: Baseline, count: int) -> _Outcome:
        """Run a baseline on as many of the first test cases as it has the time for."""
        began, cases, rollouts = time.process_time(), [], []
        for rows, start in self.starts(count, seeds.EVALUATION):
            if len(kept := np.flatnonzero(rows < baseline.affordable)):
                cases.append(rows[kept])
                rollouts.append(baseline.generate(start.take(kept)))
        return _Outcome(np.concatenate(cases), rollouts, time.process_time() - began)
