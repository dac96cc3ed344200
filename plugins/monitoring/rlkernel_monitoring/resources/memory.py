"""RAM usage against the nearest limit: the machine's, a container's or ``ulimit``'s."""

import attrs
import psutil

from rlkernel_monitoring.resources import cgroups

MB = 2**20

# Each limit of the process, with the field of ``memory_info`` that the system holds against it.
_ULIMITS = {"RLIMIT_AS": ("vms", "ulimit -v"), "RLIMIT_DATA": ("data", "ulimit -d")}


@attrs.frozen
class Usage:
    """The usage of one memory limit, in bytes."""

    name: str
    used: int
    limit: int

    @property
    def percent(self) -> float:
        return 100 * self.used / self.limit

    def __str__(self) -> str:
        return f"{self.name} is at {self.percent:.0f}% of {self.limit / MB:,.0f} MB"


class Memory:
    def __init__(self) -> None:
        self._process = psutil.Process()
        self._containers = cgroups.memory_limits(below=psutil.virtual_memory().total)

    def resident(self) -> int:
        """Return this process's resident set size (RSS), in bytes."""
        return self._process.memory_info().rss

    def read(self) -> Usage:
        machine = psutil.virtual_memory()
        usages = [Usage("RAM", machine.total - machine.available, machine.total)]
        usages += [Usage("the container's RAM", c.used(), c.limit) for c in self._containers]
        for resource, (field, command) in _ULIMITS.items():
            if hasattr(psutil, resource):
                limit, _ = self._process.rlimit(getattr(psutil, resource))
                if limit > 0 and limit != psutil.RLIM_INFINITY:
                    used = getattr(self._process.memory_info(), field)
                    usages.append(Usage(f"memory under {command}", used, limit))
        return max(usages, key=lambda usage: usage.percent)
