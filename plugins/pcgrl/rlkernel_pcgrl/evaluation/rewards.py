"""The closing table's rows for the run's own rewards."""

import collections
import time
from collections.abc import Mapping
from typing import Literal, TypeAlias

import numpy as np

import rlkernel
from rlkernel import Result, Score
from rlkernel_pcgrl.arrays import Floats, Ints
from rlkernel_pcgrl.batch import LevelBatch
from rlkernel_pcgrl.rewards.level_quality import LevelQuality

Sums: TypeAlias = dict[str, Floats]
"""Each episode's sum over its steps, by the name of the measure."""


def zeros(count: int) -> Sums:
    return collections.defaultdict(lambda: np.zeros(count))


def compare_means(measure: str, sums: Mapping[str, Sums], weight: float = 1) -> list[Result]:
    better: Literal["higher", "lower"] = "lower" if weight < 0 else "higher"
    scores = {system: Score.of_mean(each[measure], better=better) for system, each in sums.items()}
    return rlkernel.compare(measure, scores)


def compare_rewards(run: rlkernel.Run, sums: Mapping[str, Sums]) -> list[Result]:
    """Return the table's rows for each of the run's rewards, unweighted."""
    rows = []
    for label, term in run.config.rewards.items():
        if all(f"reward {label}" in each for each in sums.values()):
            rows += compare_means(f"reward {label}", sums, term.weight)
    return rows


class RewardRecorder:
    """Sums the run's rewards over each episode of level editing."""

    def __init__(self, run: rlkernel.Run, count: int) -> None:
        self.run, self.sums = run, zeros(count)
        self.seconds = 0.0
        """The CPU time spent on rewards, which is no part of making a level."""

    def __call__(self, rows: Ints, batch: LevelBatch) -> None:
        began = time.process_time()
        with self.run.recording_rewards() as calls:
            self.sums["return"][rows] += self.run.reward(batch)
        for label, scores in calls[0].items():
            self.sums[f"reward {label}"][rows] += np.nan_to_num(scores)  # None adds nothing.
        self.seconds += time.process_time() - began


def with_rewards(
    quality: list[Result], run: rlkernel.Run, recorders: Mapping[str, RewardRecorder]
) -> list[Result]:
    """Add the rewards' rows to those of level quality. The verdict is on what was trained for."""
    sums = {system: each.sums for system, each in recorders.items()}
    terms, rewards = run.config.rewards.values(), compare_rewards(run, sums)
    if len(terms) > 1:
        rewards = compare_means("return", sums) + rewards
    trains_for_goals = any(isinstance(t.instance, LevelQuality) and t.weight for t in terms)
    return quality + rewards if trains_for_goals else rewards + quality
