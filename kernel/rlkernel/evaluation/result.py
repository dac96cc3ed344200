"""Held-out figures and their 95% intervals."""

import math
import statistics
from typing import Self

import attrs
import numpy as np
from numpy.typing import ArrayLike

_Z = statistics.NormalDist().inv_cdf(0.975)


@attrs.frozen
class Result:
    """One system's figure on one measure, with its 95% interval where it has one."""

    system: str = attrs.field(converter=str)
    measure: str = attrs.field(converter=str)
    value: float = attrs.field(converter=float)
    low: float | None = attrs.field(default=None, converter=attrs.converters.optional(float))
    high: float | None = attrs.field(default=None, converter=attrs.converters.optional(float))
    percent: bool = attrs.field(default=False, kw_only=True, converter=bool)
    """The value is a share from 0 to 1, which tables show as a percentage."""

    @classmethod
    def of_share(cls, system: str, measure: str, outcomes: ArrayLike) -> Self:
        """The share of true outcomes, with the score interval of Wilson (1927)."""
        hits = np.asarray(outcomes, dtype=bool)
        share, pull = float(hits.mean()), _Z**2 / hits.size
        centre = (share + pull / 2) / (1 + pull)
        reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
        low, high = np.clip([centre - reach, centre + reach], [0, share], [share, 1])
        return cls(system, measure, share, low, high, percent=True)

    @classmethod
    def of_mean(cls, system: str, measure: str, samples: ArrayLike) -> Self:
        """The mean of independent samples, with a percentile bootstrap interval."""
        values = np.asarray(samples, dtype=float).ravel()
        if values.size < 2:
            return cls(system, measure, values.mean())
        generator = np.random.default_rng(0)
        means = [generator.choice(values, values.size).mean() for _ in range(2000)]
        low, high = np.quantile(means, [0.025, 0.975])
        return cls(system, measure, values.mean(), low, high)

    def format(self, number: float) -> str:
        """``number``, this result's value or one of its bounds, as tables print it."""
        if self.percent:
            return f"{100 * number:.1f}"
        return f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.4g}"

    def __str__(self) -> str:
        text = self.format(self.value) + "%" * self.percent
        if self.low is None or self.high is None:
            return text
        between = " to " if self.low < 0 else "–"
        return f"{text} ({self.format(self.low)}{between}{self.format(self.high)})"
