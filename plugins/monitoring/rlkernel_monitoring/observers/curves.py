"""The observer ``curves``: learning curves as a PNG, redrawn during training."""

import time

import attrs

import rlkernel
from rlkernel_monitoring.metrics.downsampling import Downsampler
from rlkernel_monitoring.metrics.streaming import MetricStream
from rlkernel_monitoring.observers.background import BestEffortTask
from rlkernel_monitoring.report.charts import LineGroup, charts

_SPACING = 50  # times the last drawing's cost, so that drawing takes at most 2% of a run


@attrs.define
class Curves:
    """Keep curves.png in the run directory up to date."""

    every_seconds: float = attrs.field(default=60.0, validator=attrs.validators.gt(0))
    """The least time between drawings; more if they would take over 2% of the run."""
    metrics: list[str] = attrs.Factory(list)
    """Names or patterns to draw, such as rewards/*; by default all."""

    _refresh: BestEffortTask = attrs.field(init=False)
    _next: float = attrs.field(init=False, default=0.0)

    @rlkernel.hookimpl
    def on_start(self, run: rlkernel.Run) -> None:
        stream = MetricStream(rlkernel.RunDirectory(run.directory).journal(), Downsampler)

        def refresh() -> None:
            from rlkernel_monitoring.report.png import draw

            if downsamplers := stream.update():
                drawn = charts([LineGroup(run.config.name, [downsamplers])], self.metrics)
                with rlkernel.write_aside(run.directory / "curves.png") as partial:
                    draw(drawn, "update", partial)

        self._refresh = BestEffortTask(run, "drawing curves.png", refresh)
        self._next = time.monotonic() + self.every_seconds

    @rlkernel.hookimpl
    def on_step(self) -> None:
        if (start := time.monotonic()) >= self._next:
            self._refresh()
            self._next = start + max(self.every_seconds, _SPACING * (time.monotonic() - start))

    @rlkernel.hookimpl
    def on_finish(self) -> None:
        self._refresh()
