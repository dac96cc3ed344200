"""Evaluating a policy that chooses among candidate edits."""

import itertools
import time
from collections.abc import Iterator, Mapping

import attrs
import numpy as np

import rlkernel
from rlkernel import Result, Score
from rlkernel_pcgrl import playing
from rlkernel_pcgrl.arrays import Flags, Floats, Ints, Levels
from rlkernel_pcgrl.envs.core import seeds
from rlkernel_pcgrl.envs.core.episodes import CandidateEpisodes
from rlkernel_pcgrl.envs.core.rollouts import PolicyFn
from rlkernel_pcgrl.envs.core.task import CandidateSpec, Split
from rlkernel_pcgrl.evaluation.rewards import RewardRecorder, with_rewards

_BUDGET = 4e7
"""Test levels, times their cells squared: edits grow with the area, and so does their cost."""


@attrs.define
class _Outcome:
    """What one system made of the held-out starts."""

    levels: list[Levels]
    meets: Flags
    playable: Flags
    lengths: Ints
    seconds: float = 0.0


@attrs.frozen
class CandidateEvaluator:
    """Evaluates a policy beside its start maps, search and the untrained policy, edit for edit."""

    run: rlkernel.Run
    task: CandidateSpec

    @property
    def default_episodes(self) -> int:
        cells = max(sketch.size for sketch in self.task.sketches("test"))
        return int(np.clip(_BUDGET // cells**2, 32, 100))

    def episodes(self, policy: PolicyFn, count: int, stream: int) -> tuple[Floats, Ints]:
        """Return each episode's return under the run's rewards, and its length."""
        recorder = RewardRecorder(self.run, count)
        outcome = self._play(playing.by_policy(policy), count, stream, recorder)
        return recorder.sums["return"], outcome.lengths

    def evaluate(self, policies: Mapping[str, PolicyFn], count: int) -> list[Result]:
        """Return the closing table's rows. The verdict is on the first measure."""
        recorders = {system: RewardRecorder(self.run, count) for system in policies}
        choosers = {
            "untrained": playing.by_policy(policies["untrained"]),
            self.task.unedited: None,
            "search": playing.by_search,
            "trained": playing.by_policy(policies["trained"]),
        }
        made = {
            system: self._play(choose, count, seeds.EVALUATION, recorders.get(system))
            for system, choose in choosers.items()
        }
        goals = {system: Score.of_share(each.meets) for system, each in made.items()}
        quality = [
            *rlkernel.compare("meets every goal", goals),
            *(Result.of_share(system, "playable", each.playable) for system, each in made.items()),
            *self.task.measures({system: each.levels for system, each in made.items()}),
            *(Result(system, "edits", round(each.lengths.mean())) for system, each in made.items()),
            *(
                Result(system, "ms per level", float(f"{1000 * each.seconds / count:.2g}"))
                for system, each in made.items()
            ),
        ]
        rows = with_rewards(quality, self.run, recorders)
        return [attrs.evolve(row, held_out=self.task.holds_out) for row in rows]

    def _starts(self, count: int, stream: int) -> Iterator[tuple[Ints, CandidateEpisodes]]:
        split: Split = "test" if stream == seeds.EVALUATION else "validation"
        sketches = list(itertools.islice(itertools.cycle(self.task.sketches(split)), count))
        return self.task.start_groups(sketches, np.random.default_rng(rlkernel.derive_seed(stream)))

    def _play(
        self,
        choose: playing.Chooser | None,
        count: int,
        stream: int,
        recorder: RewardRecorder | None,
    ) -> _Outcome:
        meets, playable = np.zeros((2, count), bool)
        made, began = _Outcome([], meets, playable, np.zeros(count, int)), time.process_time()
        # All are started first, so that each system's random choices leave the starts alike.
        for rows, start in list(self._starts(count, stream)):
            levels, stats = start.levels, start.stats
            if choose:
                on_step = recorder and (lambda some, batch, rows=rows: recorder(rows[some], batch))
                rollout = playing.play(start, choose, on_step)
                levels, stats, made.lengths[rows] = rollout.levels, rollout.stats, rollout.lengths
            made.levels += list(levels)
            meets[rows], playable[rows] = stats.meets_every_goal, stats.playable
        made.seconds = time.process_time() - began - (recorder.seconds if recorder else 0)
        return made
