"""A test result with its 95% confidence interval: one cell of the closing table."""

import math
from collections.abc import Sequence
from typing import Literal, Self, TypeAlias

import attrs
import numpy as np
from numpy.typing import ArrayLike

from rlkernel.evaluation import intervals

Direction: TypeAlias = Literal["higher", "lower"]


def _bounds(pair: Sequence[float] | None) -> tuple[float, float] | None:
    if pair is None:
        return None
    least, most = map(float, pair)
    return least, most


@attrs.frozen
class Result:
    """One system's value on one measure, with its 95% confidence interval if it has one."""

    system: str = attrs.field(converter=str)
    measure: str = attrs.field(converter=str)
    value: float = attrs.field(converter=float)
    low: float | None = attrs.field(default=None, converter=attrs.converters.optional(float))
    high: float | None = attrs.field(default=None, converter=attrs.converters.optional(float))
    percent: bool = attrs.field(default=False, kw_only=True, converter=bool)
    """The value is a share from 0 to 1, which tables show as a percentage."""
    better: Direction | None = attrs.field(default=None, kw_only=True, eq=False)
    """Which way the measure improves, where that is known."""
    cases: int | None = attrs.field(default=None, kw_only=True, eq=False)
    """How many test cases a paired change rests on."""
    held_out: bool = attrs.field(default=True, kw_only=True, eq=False)
    """False if training saw some of the cases, as when there are too few to hold any out."""
    headline: bool = attrs.field(default=False, kw_only=True, eq=False)
    """Whether this is of the measure that the verdict is about."""
    failure: str | None = attrs.field(
        default=None, kw_only=True, converter=attrs.converters.optional(str)
    )
    """If this value fails a check, what the model did, as in ``collapsed``. The verdict says so."""
    target: tuple[float, float] | None = attrs.field(default=None, kw_only=True, converter=_bounds)
    """The least and the most that this value should be. The verdict says whether it is."""

    @classmethod
    def of_share(cls, system: str, measure: str, outcomes: ArrayLike) -> Self:
        """The share of true outcomes, with Wilson's interval."""
        hits = np.asarray(outcomes, dtype=bool)
        share = float(hits.mean())
        return cls(system, measure, share, *intervals.wilson(share, hits.size), percent=True)

    @classmethod
    def of_mean(
        cls, system: str, measure: str, samples: ArrayLike, *, better: Direction | None = None
    ) -> Self:
        """The mean of independent samples, with a percentile bootstrap interval."""
        values = np.asarray(samples, dtype=float).ravel()
        interval = intervals.bootstrap(lambda counts: counts @ values / values.size, values.size)
        return cls(system, measure, values.mean(), *interval, better=better)

    @classmethod
    def of_seeds(cls, system: str, measure: str, values: Sequence[float]) -> Self:
        """The mean over a few seeds, with Student's t interval."""
        mean = sum(values) / len(values)
        interval = intervals.student(values) if math.isfinite(mean) else (None, None)
        return cls(system, measure, mean, *interval)

    def format(self, number: float) -> str:
        """Format ``number``, this result's value or one of its bounds, as tables print it."""
        if self.percent:
            return f"{100 * number:.1f}"
        return f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.4g}"

    def __str__(self) -> str:
        text = self.format(self.value) + "%" * self.percent
        if self.low is None or self.high is None:
            return text
        between = " to " if self.low < 0 else "–"
        return f"{text} ({self.format(self.low)}{between}{self.format(self.high)})"


def with_headline(results: Sequence[Result], measure: str | None = None) -> list[Result]:
    """Mark a measure's rows as the headline, and put them first.

    By default it is the one that is marked already, or else the first.
    """
    marked = [row for row in results if row.headline] or results
    named = measure or next((row.measure for row in marked), None)
    rows = [attrs.evolve(row, headline=row.measure == named) for row in results]
    return sorted(rows, key=lambda row: not row.headline)
