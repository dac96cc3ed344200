"""The data that a report shows for one run, read before anything is drawn."""

from pathlib import Path
from typing import Self

import attrs
import numpy as np

import rlkernel
from rlkernel_monitoring.metrics.downsampling import Downsampler
from rlkernel_monitoring.metrics.streaming import MetricStream
from rlkernel_monitoring.report.artifacts import Artifact, artifacts
from rlkernel_monitoring.report.charts import Metrics
from rlkernel_monitoring.rewards.action_costs import CostliestActions
from rlkernel_monitoring.runs.samples import Samples
from rlkernel_monitoring.runs.summary import SCORE, Event, RunSummary, latest_result

_MAX_EVENTS = 200


@attrs.frozen
class RunData:
    run: RunSummary
    metrics: Metrics
    validation: dict[str, float]
    """Each validation metric at the best checkpoint so far."""
    notable: list[Event] = attrs.Factory(list)
    """The latest events that are messages to the user."""
    routine: list[Event] = attrs.Factory(list)
    samples: Samples | None = None
    costs: CostliestActions | None = None
    artifacts: list[Artifact] = attrs.Factory(list)

    @classmethod
    def for_png(cls, path: Path) -> Self:
        run = RunSummary.read(path)
        metrics = MetricStream(run.directory.journal(), Downsampler).update()
        return cls(run, metrics, run.best_validation() if SCORE in metrics else {})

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

    @property
    def latest(self) -> rlkernel.Result | None:
        """The main metric's latest value: what ``rlkernel runs`` gives for an unfinished run."""
        return latest_result(self.metrics)

    @property
    def seconds(self) -> float | None:
        """The training time or, for a tracker's run, the time that its points span."""
        times = [each.buckets.time for each in self.metrics.values()]
        span = float(np.ptp(np.concatenate(times))) if times else None
        return self._peak("time/seconds") or span

    @property
    def peak_memory_mb(self) -> float | None:
        peaks = [self.run.peak_memory_mb, self._peak("system/process_ram_mb")]
        return max(filter(None, peaks), default=None)

    @property
    def peak_gpu_memory_mb(self) -> float | None:
        return self._peak("system/gpu_reserved_mb")

    def _peak(self, name: str) -> float | None:
        return self.metrics[name].high if name in self.metrics else None
