"""Evaluating a policy that edits levels a tile at a time."""

import functools
import time
from collections.abc import Iterator, Mapping

import attrs
import numpy as np

import rlkernel
from rlkernel import Result, Score
from rlkernel_pcgrl.arrays import Floats, Ints
from rlkernel_pcgrl.envs.core import seeds
from rlkernel_pcgrl.envs.core.rollouts import (
    LevelGenerator,
    PolicyFn,
    policy_generator,
    run_episodes,
)
from rlkernel_pcgrl.envs.tiles import search
from rlkernel_pcgrl.envs.tiles.episodes import Episodes
from rlkernel_pcgrl.envs.tiles.options import TaskSpec
from rlkernel_pcgrl.evaluation.rewards import (
    RewardRecorder,
    with_rewards,
)

_POLICY_BUDGET = 8e6  # Levels, times cells, times edits.
_SEARCH_BUDGET = 1.5e9  # Cells read, at the most, by one search over all of its levels.
_SAMPLE = 200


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
        recorder = RewardRecorder(self.run, count)
        rollout = policy_generator(policy, recorder)(self.start(count, stream))
        return recorder.sums["return"], rollout.lengths

    def evaluate(self, policies: Mapping[str, PolicyFn], count: int) -> list[Result]:
        """Return the closing table's rows. The verdict is on the first measure."""
        recorders = {system: RewardRecorder(self.run, count) for system in policies}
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
        rows, held_out = with_rewards(quality, self.run, recorders), self._holds_out()
        return [attrs.evolve(row, held_out=held_out) for row in rows]

    def _holds_out(self) -> bool:
        """Whether random start maps seldom repeat, unlike those of a game that starts blank."""
        maps = self.start(_SAMPLE, seeds.EVALUATION).levels
        return len({each.tobytes() for each in maps}) > _SAMPLE * 0.9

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
