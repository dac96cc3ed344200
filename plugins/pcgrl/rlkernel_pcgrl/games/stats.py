"""The statistics of a batch of levels, and how they stand to the goals."""

import functools
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import attrs
import numpy as np

from rlkernel_pcgrl.arrays import Flags, Floats, Ints

if TYPE_CHECKING:
    from rlkernel_pcgrl.games.game import Game


@attrs.frozen(eq=False)
class Stats(Mapping[str, Ints]):
    """The statistics of ``B`` levels, by name."""

    game: "Game"
    table: Ints
    """``(rows, B)``, in the order of ``game.rows``."""
    bounds: Ints
    """``(2, goals, B)``: each level's own low and high."""

    def __getitem__(self, statistic: str) -> Ints:
        row: Ints = self.table[self.game.rows[statistic]]
        return row

    def __iter__(self) -> Iterator[str]:
        return (goal.statistic for goal in self.game.goals)

    def __len__(self) -> int:
        return len(self.game.goals)

    def take(self, levels: Ints) -> "Stats":
        return Stats(self.game, self.table.take(levels, 1), self.bounds.take(levels, 2))

    @functools.cached_property
    def gaps(self) -> Ints:
        """``(goals, B)``: how far each statistic is outside its range."""
        values = self.table[: len(self)]
        gaps: Ints = np.maximum(self.bounds[0] - values, values - self.bounds[1])
        return np.maximum(gaps, 0, out=gaps)

    @property
    def playable(self) -> Flags:
        return self["playable"] > 0

    @property
    def passes_win_test(self) -> Flags:
        """gym-pcgrl's test, which a zelda level with a walled-in door can pass."""
        passes: Flags = self.gaps.take(self.game.win_rows, 0).max(0) == 0
        return passes

    @property
    def wins(self) -> Flags:
        return self.passes_win_test & self.playable

    @property
    def meets_every_goal(self) -> Flags:
        meets: Flags = (self.gaps.max(0) == 0) & self.playable
        return meets

    def score(self, playable_bonus: float) -> Floats:
        """What searches climb: minus the weighted gaps, plus a bonus while playable."""
        return np.float32(playable_bonus) * self.playable - self.game.weights @ self.gaps.astype(
            np.float32
        )
