"""CPU utilisation of the cores that this process may use, and this process's share of it."""

import contextlib
import time

import attrs
import psutil

from rlkernel_monitoring.resources import cgroups

_SHORTEST_SECONDS = 0.05  # The system counts in ticks of 10 ms.


@attrs.frozen
class CpuLoad:
    """CPU utilisation, in percent of the cores that affinity and a container's quota allow."""

    total: float
    own: float


@attrs.frozen
class _Clocks:
    wall: float
    own: float
    busy: float


class Cpu:
    """A CPU sampler. ``psutil.cpu_percent`` would share one interval among a thread's callers."""

    def __init__(self, *, with_children: bool = False) -> None:
        """``with_children`` counts the processes that this one has started as its own."""
        self._with_children = with_children
        process = psutil.Process()
        every = list(range(psutil.cpu_count() or 1))
        self._allowed = process.cpu_affinity() if hasattr(process, "cpu_affinity") else every
        self._quota = cgroups.cpu_quota(below=len(self._allowed))
        self.cores = self._quota.cores if self._quota else len(self._allowed)
        self._last = self._clocks()

    def read(self, seconds: float = _SHORTEST_SECONDS) -> CpuLoad | None:
        """The load since the last reading, or ``None`` until ``seconds`` have passed."""
        if time.monotonic() - self._last.wall < seconds:
            return None
        before, now = self._last, self._clocks()
        self._last, capacity = now, self.cores * (now.wall - before.wall)
        own = min(1, max(0, now.own - before.own) / capacity)
        total = min(1, max(own, (now.busy - before.busy) / capacity))
        return CpuLoad(100 * total, 100 * own)

    def _clocks(self) -> _Clocks:
        wall = time.monotonic()
        if self._quota:
            return _Clocks(wall, self._own_seconds(), self._quota.seconds())
        cores = psutil.cpu_times(percpu=True)
        # Where the system shows only the container's cores, their numbers are not the affinity's.
        if max(self._allowed) < len(cores):
            cores = [cores[index] for index in self._allowed]
        idle = sum(core.idle + getattr(core, "iowait", 0) for core in cores)
        return _Clocks(wall, self._own_seconds(), len(cores) * wall - idle)

    def _own_seconds(self) -> float:
        seconds = time.process_time()
        if self._with_children:
            process = psutil.Process()
            own = process.cpu_times()
            seconds += own.children_user + own.children_system  # Those that have ended.
            for child in process.children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    its = child.cpu_times()
                    seconds += its.user + its.system + its.children_user + its.children_system
        return seconds
