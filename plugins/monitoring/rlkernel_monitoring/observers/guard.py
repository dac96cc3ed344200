"""The observer ``guard``: protection against OOM kills and a full disk."""

import contextlib
import shutil
import time
from collections.abc import Callable
from typing import ClassVar

import attrs
from attrs.validators import ge, gt, le

import rlkernel
from rlkernel_monitoring.observers.background import BestEffortTask, run_periodically
from rlkernel_monitoring.resources.cpu import Cpu
from rlkernel_monitoring.resources.gpu import gpu_of
from rlkernel_monitoring.resources.memory import MB, Memory, Usage

_HYSTERESIS = 2  # Percentage points. A smaller change since the last shrink counts as none.
_DISK_SECONDS = 1
_SATURATED_PERCENT = 90
_CONTENTION_PERCENT = 25


@attrs.define
class Guard:
    """Shrink the trainer as memory runs short, and stop with a checkpoint before it runs out."""

    distributed: ClassVar = True  # Each rank may be on a machine of its own.

    shrink_at: float = attrs.field(default=90.0, validator=[gt(0), le(100)])
    """The percentage of RAM or GPU memory at which the trainer is asked to use less."""
    stop_at: float = attrs.field(default=96.0, validator=[gt(0), le(100)])
    """The percentage at which the run stops, if a shrink has not brought it lower."""
    min_free_disk_mb: float = attrs.field(default=200.0, validator=ge(0))
    """Stop when the disk has less than this left, beside room for two checkpoints."""
    contention_seconds: float = attrs.field(default=10.0, validator=gt(0))
    """Warn when other processes have competed for the CPU this long."""
    every_seconds: float = attrs.field(default=0.1, validator=gt(0))
    """The time between readings of memory, which peaks in the middle of an update."""

    _memory: list["_MemoryMonitor"] = attrs.field(init=False, factory=list)
    _disk: "_DiskMonitor" = attrs.field(init=False)
    _stack: contextlib.ExitStack = attrs.field(init=False, factory=contextlib.ExitStack)

    def __attrs_post_init__(self) -> None:
        if self.stop_at < self.shrink_at:
            raise ValueError(f"stop_at ({self.stop_at:g}) is below shrink_at ({self.shrink_at:g})")

    @rlkernel.hookimpl
    def on_start(self, run: rlkernel.Run) -> None:
        gauges = [Memory().read]
        if gpu := gpu_of(run, self._stack, "its memory is not guarded"):
            gauges.append(gpu.pressure)
        self._memory = [_MemoryMonitor(run, gauge, self) for gauge in gauges]
        self._disk = _DiskMonitor(run, self.min_free_disk_mb * MB)
        contention = _ContentionMonitor(run, self.contention_seconds)

        def sample() -> None:
            for monitor in self._memory:
                monitor.sample()
            contention.sample()

        task = BestEffortTask(run, "the guard", sample)
        self._stack.enter_context(run_periodically(task, self.every_seconds))

    @rlkernel.hookimpl
    def on_step(self, run: rlkernel.Run) -> None:
        for monitor in self._memory:
            monitor.check()
        if run.rank == 0:
            self._disk.check()

    @rlkernel.hookimpl
    def on_checkpoint(self) -> None:
        self._disk.checkpoint_bytes = None

    @rlkernel.hookimpl
    def on_finish(self) -> None:
        self._stack.close()


@attrs.define
class _MemoryMonitor:
    """Requests a shrink or a stop under memory pressure. A useless shrink is not repeated."""

    run: rlkernel.Run
    read: Callable[[], Usage]
    limits: Guard
    _readings: list[tuple[int, Usage]] = attrs.Factory(list)
    _since: int = attrs.Factory(lambda self: self.run.step, takes_self=True)
    _shrunk_at: float | None = None

    def sample(self) -> None:
        self._readings.append((self.run.step, self.read()))

    def check(self) -> None:
        readings, self._readings = self._readings, []
        # Not those from loading the model, nor from before the last shrink.
        current = (usage for step, usage in readings if step > self._since)
        peak = max(current, key=lambda usage: usage.percent, default=None)
        if peak is None:
            return
        if peak.percent < self.limits.shrink_at - _HYSTERESIS:
            self._shrunk_at = None
        elif peak.percent >= self.limits.shrink_at:
            self._shrink_or_stop(peak)

    def _shrink_or_stop(self, peak: Usage) -> None:
        run, last = self.run, self._shrunk_at
        if last is not None and peak.percent >= self.limits.stop_at:
            run.request("stop", f"{peak}, and shrinking has not been enough")
        elif last is None or abs(peak.percent - last) >= _HYSTERESIS:
            run.log.info("pressure", resource=peak.name, used=peak.used, limit=peak.limit)
            run.request("shrink", str(peak))
            run.request("checkpoint")
            self._since, self._shrunk_at = run.step, peak.percent


@attrs.define
class _DiskMonitor:
    run: rlkernel.Run
    reserve: float
    checkpoint_bytes: int | None = None
    """The size of the largest checkpoint, or ``None`` when one has been written since."""
    _next: float = 0.0

    def check(self) -> None:
        if self.checkpoint_bytes is None:
            sizes = (
                sum(file.stat().st_size for file in folder.rglob("*"))
                for folder in self.run.directory.glob("checkpoints/*")
            )
            self.checkpoint_bytes = max(sizes, default=0)
        elif time.monotonic() < self._next:
            return
        self._next = time.monotonic() + _DISK_SECONDS
        free = shutil.disk_usage(self.run.directory).free
        if free < (needed := self.reserve + 2 * self.checkpoint_bytes):
            reason = f"the disk has {free / MB:,.0f} MB free; make it {needed / MB:,.0f} or more"
            self.run.request("stop", reason)


@attrs.define
class _ContentionMonitor:
    run: rlkernel.Run
    seconds: float
    _cpu: Cpu = attrs.Factory(lambda: Cpu(with_children=True))
    _reported: bool = False

    def sample(self) -> None:
        if self._reported or not (load := self._cpu.read(self.seconds)):
            return
        others = load.total - load.own
        if load.total >= _SATURATED_PERCENT and others >= _CONTENTION_PERCENT:
            message = f"other processes take {others:.0f}% of the CPU that this run may use"
            self.run.log.warning("cpu_contention", message=message, percent=others)
            self._reported = True
