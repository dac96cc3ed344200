"""Count, mean, spread and extremes of a metric, whole or over its last points."""

import math
from typing import Self

import attrs
import numpy as np

import rlkernel


@attrs.define
class Statistics:
    """NaN and infinity count as points, and can be the latest, but stay out of the rest."""

    count: int = 0
    finite: int = 0
    mean: float = math.nan
    low: float = math.nan
    high: float = math.nan
    latest: float = math.nan
    highest_step: int = -1
    _squares: float = 0.0

    @classmethod
    def of(cls, series: rlkernel.Series) -> Self:
        statistics = cls()
        statistics.add(series)
        return statistics

    @np.errstate(over="ignore", invalid="ignore")
    def add(self, series: rlkernel.Series) -> None:
        self.count += len(series)
        self.latest = float(series.value[-1])
        self.highest_step = max(self.highest_step, int(series.step.max()))
        values = series.value[np.isfinite(series.value)]
        if not len(values):
            return
        # The pairwise update of Chan, Golub and LeVeque (1979), which a large mean does not spoil.
        mean, before = float(values.mean()), self.finite
        self.finite += len(values)
        shift, share = mean - self.mean if before else 0.0, len(values) / self.finite
        self._squares += float(np.square(values - mean).sum()) + shift * shift * before * share
        self.mean = self.mean + shift * share if before else mean
        self.low = float(np.fmin(self.low, values.min()))
        self.high = float(np.fmax(self.high, values.max()))

    def figures(self) -> dict[str, float]:
        """The standard deviation is the population's. ``non_finite`` is there only if any were."""
        std = math.sqrt(self._squares / self.finite) if self.finite else math.nan
        figures = {"count": self.count, "mean": self.mean, "std": std}
        figures |= {"min": self.low, "max": self.high, "latest": self.latest}
        if self.finite < self.count:
            figures["non_finite"] = self.count - self.finite
        return figures


@attrs.define
class Tail:
    """A metric's last points."""

    length: int
    _parts: list[rlkernel.Series] = attrs.field(init=False, factory=list)
    _held: int = attrs.field(init=False, default=0)

    def add(self, series: rlkernel.Series) -> None:
        self._parts.append(series)
        self._held += len(series)
        if self._held > 2 * self.length:
            self.series()

    def series(self) -> rlkernel.Series:
        whole, last = rlkernel.Series.join(self._parts), slice(-self.length, None)
        tail = rlkernel.Series(
            whole.step[last].copy(), whole.value[last].copy(), whole.time[last].copy()
        )
        self._parts, self._held = [tail], len(tail)
        return tail
