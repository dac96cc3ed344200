"""Polishing: once a level meets its goals, further edits that are kept if they suit a taste."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import attrs
import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Flags, Floats, Ints, Levels
from rlkernel_pcgrl.envs.core.episodes import Episodes
from rlkernel_pcgrl.envs.core.task import LevelTask
from rlkernel_pcgrl.rewards.taste import Scorer, scorer_of
from rlkernel_pcgrl.rules.game import Stats

ROUNDING = 1e-6
"""A rise in cost that counts as none."""


class Polish(NamedTuple):
    taste: Scorer
    edits: int


@attrs.define(eq=False, kw_only=True)
class PolishedEpisodes(Episodes):
    """Episodes that, given ``polish``, go on for some edits after their levels are complete."""

    polish: Polish | None = None
    polished: Ints = attrs.Factory(lambda self: np.zeros(len(self), np.int32), takes_self=True)
    """``(B,)``: the edits that have been tried on the complete level."""

    def is_complete(self) -> Flags:
        """Return which levels need no more edits, other than for taste."""
        return self.stats.meets_every_goal

    def finished(self) -> Flags:
        complete = self.is_complete()
        return complete & (self.polished >= self.polish.edits) if self.polish else complete

    def spend_polish(self, edits: int) -> None:
        """Count the edits that are about to be tried, on the levels that are complete."""
        if self.polish:
            self.polished += edits * self.is_complete()

    def with_taste(self, rises: Floats, rows: Ints, tried: Levels, stats: Stats) -> Floats:
        """Return the ``(N,)`` rises in cost, given the edited levels and the row of each.

        On a complete level, an edit that does no harm costs what it loses in taste.
        """
        if not self.polish:
            return rises
        is_polish = self.is_complete()[rows]
        harms = (rises > ROUNDING) | (self.stats.meets_every_goal[rows] & ~stats.meets_every_goal)
        costs = np.where(is_polish, np.inf, rises)
        if (rated := is_polish & ~harms).any():
            parents, parent = np.unique(rows[rated], return_inverse=True)
            scores = self.polish.taste(np.concatenate([self.levels[parents], tried[rated]]))
            costs[rated] = scores[parent] - scores[len(parents) :]
        return costs


@attrs.frozen(kw_only=True)
class PolishedTask(LevelTask):
    """A task that polishes its levels, if its run has the reward ``taste``."""

    polishing_edits: int
    _taste: Scorer | None = attrs.field(default=None, eq=False, repr=False)
    """Set from a run's rewards, and not by a config."""

    def for_rewards(self, terms: Iterable[rlkernel.Component[Any]]) -> Self:
        if self._taste or not (taste := scorer_of(terms, self.rules)):
            return self
        return attrs.evolve(self, taste=taste)

    def with_taste(self, taste: Scorer) -> Self:
        return attrs.evolve(self, taste=taste)

    @property
    def choices_for_taste(self) -> int:
        return 3 if self.polish else super().choices_for_taste

    @property
    def polish(self) -> Polish | None:
        edits = self.polishing_edits
        return Polish(self._taste, edits) if self._taste and edits else None
