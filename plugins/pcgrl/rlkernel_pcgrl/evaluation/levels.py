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
from rlkernel_pcgrl.envs.core.rollouts import Baseline, LevelGenerator, PolicyFn, Rollout, by_policy
from rlkernel_pcgrl.envs.core.task import LevelTask, Split
from rlkernel_pcgrl.evaluation.rewards import EpisodeSums
from rlkernel_pcgrl.rewards.level_quality import LevelQuality
from rlkernel_pcgrl.rewards.own import has_own_reward
from rlkernel_pcgrl.rewards.taste import Scorer, scorer_of, verified_scores

_GOALS, _RATE, _TASTE = "meets every goal", "verified levels per second", "taste"
_LEAST_CASES = 20
"""A baseline that has the time for fewer is left out."""


@attrs.frozen
class _Outcome:
    """What one system made of the held-out starts: a rollout for each size of level."""

    rows: Ints
    """The number of each case, in the order of the rollouts."""
    rollouts: list[Rollout]
    seconds: Floats
    """The CPU time of each case."""

    def by_case(self, field: str) -> NDArray[Any]:
        """Return a field of the rollouts, such as ``stats.playable``, in the order of the cases."""
        return np.concatenate([*map(attrgetter(field), self.rollouts)])[self.rows.argsort()]

    def liking(self, taste: Scorer) -> Score:
        scores = [verified_scores(taste, each.levels, each.stats) for each in self.rollouts]
        return Score.of_mean(np.concatenate(scores)[self.rows.argsort()], better="higher")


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

    def evaluate(
        self, policies: Mapping[str, PolicyFn], generators: Mapping[str, LevelGenerator], count: int
    ) -> list[Result]:
        """Return the closing table's rows. The verdict is on what the run trained for.

        ``generators`` are the same policies, as ``generate`` plays them.
        """
        sums = {system: EpisodeSums(count) for system in policies}
        made = {
            system: self._of_policy(policy, count, seeds.EVALUATION, sums[system])
            for system, policy in policies.items()
        }
        headline: str | None
        if self.task.judged_by_time:
            baselines = {name: each.generate for name, each in self.task.baselines().items()}
            made = self._race({**generators, **baselines}, count)
            headline, speeds = _RATE, _speeds(made)
        else:
            made |= self._of_baselines(count)
            headline, speeds = _GOALS, []
        goals = {s: Score.of_share(e.by_case("stats.meets_every_goal")) for s, e in made.items()}
        rows = rlkernel.compare(_GOALS, goals)
        rows += [Result.of_share(s, "playable", made[s].by_case("stats.playable")) for s in made]
        rows += self.task.measures({system: each.rollouts for system, each in made.items()})
        rows += [_milliseconds(s, "ms per level", e.seconds.mean()) for s, e in made.items()]
        rows += speeds
        if not self._is_for_goals:
            headline = None
        if taste := scorer_of(self.run.config.rewards.values(), self.task.rules):
            rows += rlkernel.compare(_TASTE, {s: each.liking(taste) for s, each in made.items()})
            headline = None if has_own_reward(self.run) else _TASTE
        rewards = {system: each.rewards for system, each in sums.items()}
        rows = self.run.closing_table(rows, rewards, headline=headline)
        held_out = self.task.holds_out
        return [attrs.evolve(row, held_out=held_out) for row in rows]

    @property
    def _is_for_goals(self) -> bool:
        """Whether the run's aim is the goals. Speed is no measure of a user's own reward."""
        if self.task.judged_by_time and has_own_reward(self.run):
            return False
        terms = self.run.config.rewards.values()
        for_goals = any(isinstance(term.instance, LevelQuality) and term.weight for term in terms)
        return for_goals or not terms

    def _race(self, generators: Mapping[str, LevelGenerator], count: int) -> dict[str, _Outcome]:
        """Play the test cases in the batches of ``generate``.

        The generators take each batch in turn, so that a busy machine slows them alike. An
        episode's time is that of its start, and its batch's by its share of the edits.
        """
        began, groups = time.process_time(), self.starts(count, seeds.EVALUATION)
        starting, cases = (time.process_time() - began) / count, []
        seconds = {name: np.full(count, starting) for name in generators}
        rollouts: dict[str, list[Rollout]] = {name: [] for name in generators}
        for rows, start in groups:
            for generate in generators.values():  # Compiling is not timed.
                generate(attrs.evolve(start.take(np.arange(1)), step_limit=1))
            batches = -(-len(rows) // self.task.attempts_at_once(start.levels[0].size))
            for part in np.array_split(np.arange(len(rows)), batches):
                for name, generate in generators.items():
                    began = time.process_time()
                    rollouts[name].append(rollout := generate(start.take(part)))
                    spent, shares = time.process_time() - began, rollout.lengths + 1
                    seconds[name][rows[part]] += spent * shares / shares.sum()
            cases.append(rows)
        order = np.concatenate(cases)
        return {name: _Outcome(order, rollouts[name], seconds[name]) for name in generators}

    def _of_policy(self, policy: PolicyFn, count: int, stream: int, sums: EpisodeSums) -> _Outcome:
        def played(rows: Ints, start: Episodes) -> Rollout:
            generate = by_policy(policy, lambda some, step: sums.score(self.run, rows[some], step))
            return generate(start)

        began, groups = time.process_time(), self.starts(count, stream)
        rollouts = [played(*group) for group in groups]
        seconds = np.full(count, (time.process_time() - began - sums.seconds) / count)
        return _Outcome(np.concatenate([rows for rows, _ in groups]), rollouts, seconds)

    def _of_baselines(self, count: int) -> dict[str, _Outcome]:
        made = {}
        for name, baseline in self.task.baselines().items():
            if baseline.affordable >= min(count, _LEAST_CASES):
                made[name] = self._of_baseline(baseline, count)
            else:
                self.run.log.info("no_search", message=f"The table leaves out {name}, as too slow")
        return made

    def _of_baseline(self, baseline: Baseline, count: int) -> _Outcome:
        """Run a baseline on as many of the first test cases as it has the time for."""
        began, cases, rollouts = time.process_time(), [], []
        for rows, start in self.starts(count, seeds.EVALUATION):
            if len(kept := np.flatnonzero(rows < baseline.affordable)):
                cases.append(rows[kept])
                rollouts.append(baseline.generate(start.take(kept)))
        rows = np.concatenate(cases)
        return _Outcome(
            rows, rollouts, np.full(len(rows), (time.process_time() - began) / len(rows))
        )


def _speeds(made: Mapping[str, _Outcome]) -> list[Result]:
    """Return the rows of what a verified level costs, with the attempts that failed.

    Systems are compared by their rates, since one that verifies no level has no time for one.
    """
    rates = {
        system: Score.of_mean(each.by_case("stats.meets_every_goal"), each.seconds, better="higher")
        for system, each in made.items()
    }
    times = [
        _milliseconds(system, "ms per verified level", 1 / rate.value)
        for system, rate in rates.items()
        if rate.value
    ]
    return times + rlkernel.compare(_RATE, rates)


def _milliseconds(system: str, measure: str, seconds: float) -> Result:
    return Result(system, measure, float(f"{1000 * seconds:.2g}"))
