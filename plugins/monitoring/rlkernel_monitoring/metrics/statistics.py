"""Streaming statistics of a metric, and a sliding window of its last points."""

import math
from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np

import rlkernel
from rlkernel_monitoring.metrics.streaming import MetricStream, select


@attrs.define
class Statistics:
    """Running count, mean, std, min and max. NaN and infinity affect only the count and latest."""

    count: int = 0
    finite: int = 0
    mean: float = math.nan
    low: float = math.nan
    high: float = math.nan
    latest: float = math.nan
    highest_step: int = -1
    _m2: float = 0.0  # The sum of squared deviations from the mean.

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
        self._m2 += float(np.square(values - mean).sum()) + shift * shift * before * share
        self.mean = self.mean + shift * share if before else mean
        self.low = float(np.fmin(self.low, values.min()))
        self.high = float(np.fmax(self.high, values.max()))

    def as_dict(self) -> dict[str, float]:
        """Return the statistics, with the population std, and ``non_finite`` if there are any."""
        std = math.sqrt(self._m2 / self.finite) if self.finite else math.nan
        values = {"count": self.count, "mean": self.mean, "std": std}
        values |= {"min": self.low, "max": self.high, "latest": self.latest}
        if self.finite < self.count:
            values["non_finite"] = self.count - self.finite
        return values


@attrs.define
class Window:
    """A sliding window that keeps a metric's last ``length`` points."""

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
        window = rlkernel.Series(
            whole.step[last].copy(), whole.value[last].copy(), whole.time[last].copy()
        )
        self._parts, self._held = [window], len(window)
        return window


def read_points(
    run: rlkernel.RunDirectory, patterns: Sequence[str], window: int | None
) -> dict[str, rlkernel.Series]:
    if window is None:
        points = run.metrics()
    else:
        windows = MetricStream(run.journal(), lambda: Window(window)).update()
        points = {name: each.series() for name, each in windows.items()}
    return {name: points[name] for name in select(points, patterns)}


def read_statistics(
    run: rlkernel.RunDirectory, patterns: Sequence[str], window: int | None
) -> dict[str, Statistics]:
    if window is not None:
        return {name: Statistics.of(s) for name, s in read_points(run, patterns, window).items()}
    statistics = MetricStream(run.journal(), Statistics).update()
    return {name: statistics[name] for name in select(statistics, patterns)}
