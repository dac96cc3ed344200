"""Summing the run's rewards over each episode."""

import collections
import time
from collections.abc import Mapping

import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Floats, Ints
from rlkernel_pcgrl.batch import LevelBatch


class EpisodeSums:
    """The returns of ``count`` episodes, and the unweighted sum of each reward."""

    def __init__(self, count: int) -> None:
        self.returns = np.zeros(count)
        self.rewards: dict[str, Floats] = collections.defaultdict(lambda: np.full(count, np.nan))
        """By label. A sum is NaN if the reward applied to no step of the episode."""
        self.seconds = 0.0
        """The CPU time spent in ``score``, which is no part of making a level."""

    def add(self, rows: Ints, rewards: Floats, scores: Mapping[str, Floats]) -> None:
        """Add one step of the episodes in ``rows``."""
        self.returns[rows] += rewards
        for label, each in scores.items():
            sums, applies = self.rewards[label], ~np.isnan(each)
            sums[rows[applies]] = np.nan_to_num(sums[rows[applies]]) + each[applies]

    def score(self, run: rlkernel.Run, rows: Ints, batch: LevelBatch) -> None:
        """Score one step of level editing with the run's rewards, and add it."""
        began = time.process_time()
        with run.recording_rewards() as calls:
            rewards = run.reward(batch)
        self.add(rows, rewards, calls[0])
        self.seconds += time.process_time() - began
