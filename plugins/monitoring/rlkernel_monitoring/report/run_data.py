"""The data that a report shows for one run, read before anything is drawn."""

from pathlib import Path
from typing import Self

import attrs

from rlkernel_monitoring.metrics.downsampling import Downsampler
from rlkernel_monitoring.metrics.streaming import MetricStream
from rlkernel_monitoring.report.artifacts import Artifact, artifacts
from rlkernel_monitoring.report.charts import Metrics
from rlkernel_monitoring.rewards.action_costs import CostliestActions
from rlkernel_monitoring.runs.samples import Samples
from rlkernel_monitoring.runs.summary import Event, RunSummary

_MAX_EVENTS = 200


@attrs.frozen
class RunData:
    run: RunSummary
    metrics: Metrics
    notable: list[Event] = attrs.Factory(list)
    """The latest events that are messages to the user."""
    routine: list[Event] = attrs.Factory(list)
    samples: Samples | None = None
    costs: CostliestActions | None = None
    artifacts: list[Artifact] = attrs.Factory(list)

    @classmethod
    def for_png(cls, path: Path) -> Self:
        run = RunSummary.read(path)
        return cls(run, MetricStream(run.directory.journal(), Downsampler).update())

    @classmethod
    def for_page(cls, path: Path, media_bytes: int) -> Self:
        curves = cls.for_png(path)
        directory = curves.run.directory
        events, samples = curves.run.events()
        return attrs.evolve(
            curves,
            notable=[event for event in events if event.notable][-_MAX_EVENTS:],
            routine=[event for event in events if not event.notable][-_MAX_EVENTS:],
            samples=samples,
            costs=CostliestActions.read(directory),
            artifacts=artifacts(directory, media_bytes),
        )
