"""Thinned metrics as lines with bands, which the page and the picture both draw."""

from collections.abc import Mapping, Sequence
from typing import Literal, Self, TypeAlias

import attrs
import numpy as np

from rlkernel_monitoring.metrics.following import select
from rlkernel_monitoring.metrics.thinning import Buckets, Floats, Thinner

Axis: TypeAlias = Literal["update", "step", "time"]
Metrics: TypeAlias = Mapping[str, Thinner]

AXIS_TITLES: dict[Axis, str] = {"update": "update", "step": "steps", "time": "seconds of training"}
COLOURS = ["#2f6fde", "#e8710a", "#12996b", "#d63a6a", "#8455d6", "#8a6d1f", "#13a3b8", "#70757d"]

_ALL_BUCKETS = 60_000  # Some 3 MB of a page.
_LEAST_BUCKETS = 16


@attrs.frozen
class Source:
    """What one colour stands for: a run, or several seeds of one config."""

    label: str
    runs: list[Metrics]


@attrs.frozen(eq=False)
class Line:
    label: str
    colour: str
    x: dict[Axis, Floats]
    mean: Floats
    low: Floats
    """With ``high``, the extremes of all the points, of all seeds, behind each mean."""
    high: Floats

    @property
    def has_band(self) -> bool:
        return bool((self.low < self.high).any())


@attrs.frozen
class Chart:
    name: str
    lines: list[Line]
    non_finite: int


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


@np.errstate(over="ignore", invalid="ignore")
def charts(sources: Sequence[Source], patterns: Sequence[str] = ()) -> list[Chart]:
    """One chart for each metric that matches, within one budget of points for them all."""
    runs = [run for source in sources for run in source.runs]
    names = select({name for run in runs for name in run}, patterns)
    limit = _allowance([len(run[name].buckets) for run in runs for name in names if name in run])
    clocks = [[_Clock.of(run) for run in source.runs] for source in sources]
    made = []
    for name in names:
        lines = []
        for index, source in enumerate(sources):
            seeds = [
                (run[name].buckets.at_most(limit), clock)
                for run, clock in zip(source.runs, clocks[index], strict=True)
                if clock and name in run
            ]
            if seeds:
                lines.append(_line(source.label, colour(index), seeds))
        made.append(Chart(name, lines, sum(run[name].non_finite for run in runs if name in run)))
    return made


def _allowance(lengths: Sequence[int]) -> int:
    limit = max(lengths, default=1)
    while limit > _LEAST_BUCKETS and np.minimum(lengths, limit).sum() > _ALL_BUCKETS:
        limit //= 2
    return limit


@attrs.frozen
class _Clock:
    """Places a run's points on each axis, by its metrics ``steps`` and ``time/seconds``."""

    steps: Buckets | None
    seconds: Buckets | None
    began: float

    @classmethod
    def of(cls, run: Metrics) -> Self | None:
        steps, seconds = (run[k].buckets if k in run else None for k in ("steps", "time/seconds"))
        began = min((each.buckets.time[0] for each in run.values()), default=None)
        return None if began is None else cls(steps, seconds, began)

    def place(self, buckets: Buckets) -> dict[Axis, Floats]:
        # Both metrics only rise, so a bucket's highest value is that of its last point.
        steps, seconds = buckets.step, buckets.time - self.began
        if self.steps:
            steps = np.interp(buckets.step, self.steps.step, self.steps.high, left=0)
        if self.seconds:  # The time between a kill and a resume is not training.
            idle = np.interp(buckets.time, self.seconds.time, self.seconds.time - self.seconds.high)
            seconds = np.maximum(buckets.time - idle, 0)
        return {"update": buckets.step, "step": steps, "time": seconds}


def _line(label: str, colour: str, seeds: Sequence[tuple[Buckets, _Clock]]) -> Line:
    if len(seeds) == 1:
        [(buckets, clock)] = seeds
        return Line(label, colour, clock.place(buckets), buckets.mean, buckets.low, buckets.high)
    # At every seed's own updates, so that interpolation blunts no seed's spike.
    seeds = [(buckets.by_step(), clock) for buckets, clock in seeds]
    updates = np.unique(np.concatenate([buckets.step for buckets, _ in seeds]))
    steps, seconds, means, lows, highs = np.stack(
        [_resample(buckets, clock, updates) for buckets, clock in seeds], axis=1
    )
    x: dict[Axis, Floats] = {"update": updates}
    # Where a slow seed ends, the mean time of the others would step backwards.
    x |= {"step": np.fmax.accumulate(_mean(steps)), "time": np.fmax.accumulate(_mean(seconds))}
    return Line(label, colour, x, _mean(means), np.fmin.reduce(lows), np.fmax.reduce(highs))


def _resample(buckets: Buckets, clock: _Clock, updates: Floats) -> list[Floats]:
    x = clock.place(buckets)
    columns = x["step"], x["time"], buckets.mean, buckets.low, buckets.high
    return [np.interp(updates, buckets.step, each, np.nan, np.nan) for each in columns]


def _mean(rows: Floats) -> Floats:
    """Down each column, over the seeds that reach it."""
    counts = np.count_nonzero(~np.isnan(rows), axis=0)
    means: Floats = np.nansum(rows, axis=0) / np.where(counts, counts, np.nan)
    return means
