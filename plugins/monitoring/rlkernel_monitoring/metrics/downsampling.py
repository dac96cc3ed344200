"""Min-max downsampling: a series of any length becomes a bounded number of buckets."""

import math
from typing import Self

import attrs
import numpy as np
from numpy.typing import NDArray

import rlkernel

MAX_BUCKETS = 1024

Floats = NDArray[np.float64]


@attrs.frozen(eq=False)
class Buckets:
    """Buckets of consecutive points. Each field has one number per bucket."""

    step: Floats
    """The step of the bucket's last point. ``time`` is that point's too."""
    time: Floats
    finite: Floats
    """How many points are neither NaN nor infinite. The fields below are of those alone."""
    total: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, series: rlkernel.Series, starts: NDArray[np.intp]) -> Self:
        """Make one bucket from each index in ``starts`` up to the next."""
        ends = np.append(starts[1:], len(series))
        values = addends = series.value
        counts = ends - starts
        if not (finite := np.isfinite(values)).all():
            values, addends = np.where(finite, values, np.nan), np.where(finite, values, 0)
            counts = np.add.reduceat(finite, starts, dtype=np.intp)
        return cls(
            series.step[ends - 1].astype(np.float64),
            series.time[ends - 1],
            counts.astype(np.float64),
            np.add.reduceat(addends, starts),
            np.fmin.reduceat(values, starts),
            np.fmax.reduceat(values, starts),
        )

    def __len__(self) -> int:
        return len(self.step)

    @property
    def mean(self) -> Floats:
        return self.total / np.where(self.finite, self.finite, np.nan)

    def merged(self, starts: NDArray[np.intp]) -> Self:
        last = np.append(starts[1:], len(self)) - 1
        return type(self)(
            self.step[last],
            self.time[last],
            np.add.reduceat(self.finite, starts),
            np.add.reduceat(self.total, starts),
            np.fmin.reduceat(self.low, starts),
            np.fmax.reduceat(self.high, starts),
        )

    def at_most(self, count: int) -> Self:
        return self.merged(np.arange(0, len(self), -(-len(self) // count)))

    def by_step(self) -> Self:
        """Merge the buckets that share a step, and sort them by step."""
        order = np.argsort(self.step, kind="stable")
        ordered = type(self)(*(column[order] for column in self.columns()))
        return ordered.merged(np.unique(ordered.step, return_index=True)[1])

    def columns(self) -> tuple[Floats, ...]:
        return self.step, self.time, self.finite, self.total, self.low, self.high


@attrs.define
class Downsampler:
    """A streaming downsampler. Its bucket width doubles to stay within ``MAX_BUCKETS``."""

    count: int = 0
    latest: float = math.nan
    highest_step: int = -1
    buckets: Buckets = Buckets(*np.empty((6, 0)))
    _width: int = 1

    @np.errstate(over="ignore", invalid="ignore")
    def add(self, series: rlkernel.Series) -> None:
        old_starts = np.arange(0, self.count, self._width)
        while self.count + len(series) > MAX_BUCKETS * self._width:
            self._width *= 2
        # The first new points may only fill up the last old bucket.
        starts = np.union1d([0], np.arange(-self.count % self._width, len(series), self._width))
        pairs = zip(self.buckets.columns(), Buckets.of(series, starts).columns(), strict=True)
        boundaries = np.concatenate([old_starts, self.count + starts]) % self._width == 0
        self.buckets = Buckets(*map(np.concatenate, pairs)).merged(np.flatnonzero(boundaries))
        self.count += len(series)
        self.latest = float(series.value[-1])
        self.highest_step = max(self.highest_step, int(series.step.max()))

    @property
    def non_finite(self) -> int:
        return self.count - int(self.buckets.finite.sum())

    @property
    def low(self) -> float:
        return float(np.fmin.reduce(self.buckets.low))

    @property
    def high(self) -> float:
        return float(np.fmax.reduce(self.buckets.high))
