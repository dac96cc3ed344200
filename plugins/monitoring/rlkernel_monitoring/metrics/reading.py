"""A run's metrics as they now stand: those that match, whole or over their last points."""

from collections.abc import Sequence

import rlkernel
from rlkernel_monitoring.metrics.following import Follower, select
from rlkernel_monitoring.metrics.statistics import Statistics, Tail


def read_points(
    run: rlkernel.RunDirectory, patterns: Sequence[str], window: int | None
) -> dict[str, rlkernel.Series]:
    if window is None:
        points = run.metrics()
    else:
        tails = Follower(run.journal(), lambda: Tail(window)).update()
        points = {name: tail.series() for name, tail in tails.items()}
    return {name: points[name] for name in select(points, patterns)}


def read_statistics(
    run: rlkernel.RunDirectory, patterns: Sequence[str], window: int | None
) -> dict[str, Statistics]:
    if window is not None:
        return {name: Statistics.of(s) for name, s in read_points(run, patterns, window).items()}
    statistics = Follower(run.journal(), Statistics).update()
    return {name: statistics[name] for name in select(statistics, patterns)}
