"""Turning downsampled metrics into lines and bands, for both the HTML page and the PNG."""

import colorsys
from collections.abc import Mapping, Sequence
from typing import Literal, Self, TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from rlkernel_monitoring.metrics.downsampling import Buckets, Downsampler, Floats
from rlkernel_monitoring.metrics.streaming import select

Axis: TypeAlias = Literal["update", "step", "time"]
Metrics: TypeAlias = Mapping[str, Downsampler]

AXIS_TITLES: dict[Axis, str] = {"update": "update", "step": "steps", "time": "seconds of training"}
COLOURS = ["#2f6fde", "#e8710a", "#12996b", "#d63a6a", "#8455d6", "#8a6d1f", "#13a3b8", "#70757d"]

_TOTAL_BUCKETS = 60_000  # Some 3 MB of a page.
_MIN_BUCKETS = 16
_OWN_LOAD = ("system/process_", "system/gpu_allocated", "system/gpu_reserved")
_MACHINE_LOAD = ("system/cpu_", "system/ram_", "system/disk_", "system/gpu_")
_GOLDEN_TURN = 0.382  # A step of hue that keeps each new colour far from the last few.


@attrs.frozen
class LineGroup:
    """The runs that share one line and colour: a single run, or the seeds of one config."""

    label: str
    runs: list[Metrics]
    seeds: Sequence[str] = ()
    """A label for each run, if each is to have a line of its own as well."""


@attrs.frozen(eq=False)
class Line:
    label: str
    colour: str
    x: dict[Axis, Floats]
    mean: Floats
    low: Floats
    """The band's lower edge: the minimum over the points and seeds behind each mean."""
    high: Floats
    seeds: Sequence["Line"] = ()
    counts: NDArray[np.intp] | None = None
    """How many seeds are behind each mean, unless that is always all of them."""

    @property
    def has_band(self) -> bool:
        return bool((self.low < self.high).any())


@attrs.frozen
class Chart:
    name: str
    lines: list[Line]
    non_finite: int

    @property
    def scope(self) -> str:
        """For a metric of the observer ``system``, whose load it measures."""
        if self.name.startswith(_OWN_LOAD):
            return "this run alone"
        return "whole machine" if self.name.startswith(_MACHINE_LOAD) else ""


def colour(index: int) -> str:
    if index < len(COLOURS):
        return COLOURS[index]
    channels = colorsys.hls_to_rgb(index * _GOLDEN_TURN % 1, 0.62 - 0.12 * (index % 3), 0.5)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)


@np.errstate(over="ignore", invalid="ignore")
def charts(line_groups: Sequence[LineGroup], patterns: Sequence[str] = ()) -> list[Chart]:
    """Make a chart for each matching metric. All charts share one budget of points."""
    runs = [run for group in line_groups for run in group.runs]
    names = select({name for run in runs for name in run}, patterns)
    limit = _bucket_limit([len(run[name].buckets) for run in runs for name in names if name in run])
    x_axes = [[_XAxes.of(run) for run in group.runs] for group in line_groups]
    made = []
    for name in names:
        lines = []
        for index, group in enumerate(line_groups):
            seeds = {
                place: (run[name].buckets.at_most(limit), x_axes[index][place])
                for place, run in enumerate(group.runs)
                if name in run
            }
            if seeds:
                lines.append(_line_with_seeds(group, colour(index), seeds))
        made.append(Chart(name, lines, sum(run[name].non_finite for run in runs if name in run)))
    return sorted(made, key=lambda chart: chart.scope == "whole machine")


def _bucket_limit(lengths: Sequence[int]) -> int:
    limit = max(lengths, default=1)
    while limit > _MIN_BUCKETS and np.minimum(lengths, limit).sum() > _TOTAL_BUCKETS:
        limit //= 2
    return limit


@attrs.frozen
class _XAxes:
    """Maps a run's points to each x-axis, using its metrics ``steps`` and ``time/seconds``."""

    steps: Buckets | None
    seconds: Buckets | None
    began: float

    @classmethod
    def of(cls, run: Metrics) -> Self:
        steps, seconds = (run[k].buckets if k in run else None for k in ("steps", "time/seconds"))
        began = min((each.buckets.time[0] for each in run.values()), default=0)
        return cls(steps, seconds, began)

    def locate(self, buckets: Buckets) -> dict[Axis, Floats]:
        # Both metrics only rise, so a bucket's highest value is that of its last point.
        steps, seconds = buckets.step, buckets.time - self.began
        if self.steps:
            steps = np.interp(buckets.step, self.steps.step, self.steps.high, left=0)
        if self.seconds:  # The time between a kill and a resume is not training.
            idle = np.interp(buckets.time, self.seconds.time, self.seconds.time - self.seconds.high)
            seconds = np.maximum(buckets.time - idle, 0)
        return {"update": buckets.step, "step": steps, "time": seconds}


def _line_with_seeds(
    group: LineGroup, colour: str, seeds: Mapping[int, tuple[Buckets, _XAxes]]
) -> Line:
    labelled = [(label, seeds[place]) for place, label in enumerate(group.seeds) if place in seeds]
    singles = [_line(label, colour, [seed]) for label, seed in labelled]
    return attrs.evolve(_line(group.label, colour, list(seeds.values())), seeds=singles)


def _line(label: str, colour: str, seeds: Sequence[tuple[Buckets, _XAxes]]) -> Line:
    if len(seeds) == 1:
        [(buckets, axes)] = seeds
        return Line(label, colour, axes.locate(buckets), buckets.mean, buckets.low, buckets.high)
    width = max(_bucket_width(buckets) for buckets, _ in seeds)
    binned = [_binned(buckets.by_step(), width) for buckets, _ in seeds]
    bins = np.unique(np.concatenate([own for own, _ in binned]))
    # NaN wherever a seed recorded nothing, so that a mean is of recorded values alone.
    table = np.full((6, len(seeds), len(bins)), np.nan)
    for row, ((own, buckets), (_, axes)) in enumerate(zip(binned, seeds, strict=True)):
        columns = [*axes.locate(buckets).values(), buckets.mean, buckets.low, buckets.high]
        table[:, row, np.searchsorted(bins, own)] = columns
    updates, steps, seconds, means, lows, highs = table
    x: dict[Axis, Floats] = {"update": np.fmax.reduce(updates)}
    # Where a slow seed ends, the mean time of the others would step backwards.
    x |= {"step": np.fmax.accumulate(_mean(steps)), "time": np.fmax.accumulate(_mean(seconds))}
    line = Line(label, colour, x, _mean(means), np.fmin.reduce(lows), np.fmax.reduce(highs))
    counts = np.count_nonzero(~np.isnan(means), axis=0)
    return attrs.evolve(line, counts=counts) if counts.min() < len(seeds) else line


def _bucket_width(buckets: Buckets) -> float:
    """How many updates a bucket spans: one, unless the series was downsampled."""
    gaps = np.diff(np.unique(buckets.step))
    return float(np.median(gaps)) if len(gaps) and buckets.finite.max() > 1 else 1.0


def _binned(buckets: Buckets, width: float) -> tuple[Floats, Buckets]:
    """Merge sorted buckets into bins that all seeds share. Return each bin's number too."""
    bins, starts = np.unique(np.ceil(buckets.step / width), return_index=True)
    return bins, buckets.merged(starts)


def _mean(rows: Floats) -> Floats:
    """Return each column's mean, ignoring NaN: the seeds that recorded nothing there."""
    counts = np.count_nonzero(~np.isnan(rows), axis=0)
    means: Floats = np.nansum(rows, axis=0) / np.where(counts, counts, np.nan)
    return means
