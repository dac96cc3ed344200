"""A goal: the range that one of a level's statistics should lie in."""

import math

import attrs

from rlkernel_pcgrl.rules.statistics import Statistic


def _require_statistic(of: Statistic | None) -> Statistic | None:
    if not isinstance(of, Statistic | None):
        raise TypeError("of= takes a statistic, such as Count, Route or Function(your_function)")
    return of


@attrs.frozen
class Goal:
    """A statistic's range, and the reward for each unit by which an edit nears it."""

    statistic: str
    low: float
    high: float | None
    of: Statistic | None = attrs.field(default=None, kw_only=True, converter=_require_statistic)
    """What it measures. Only a game that writes its own ``measure`` may leave this out."""
    weight: float = attrs.Factory(lambda goal: (goal.of or Statistic).weight, takes_self=True)
    to_win: bool = attrs.field(default=False, kw_only=True)
    """It is part of the win test. If no goal says so, all are."""
    growing: bool = attrs.field(default=False, kw_only=True)
    """More keeps paying after ``low`` is reached."""
    relative: bool = attrs.field(default=False, kw_only=True)
    """The range is counted from the start map's value."""
    label: str = attrs.field(default="", kw_only=True)
    """What to call the statistic when saying what is wrong with a level."""
    percent: bool = attrs.field(default=False, kw_only=True)
    """The range is in percent of the level's area, so that it follows the size."""

    def range_at(self, area: int) -> tuple[int, int | None]:
        """Return the range in whole numbers, for a level of ``area`` cells."""
        scale = area / 100 if self.percent else 1
        low = math.ceil(round(self.low * scale, 6))
        if self.high is None:
            return low, None
        high = math.floor(round(self.high * scale, 6))
        if self.percent and low > high:  # No whole number is in the range, so take the nearest.
            low = high = round((self.low + self.high) / 2 * scale)
        return low, high
