"""Reading a container's cgroup limits, which psutil ignores. See cgroups(7)."""

import contextlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import attrs

MEMBERSHIP = Path("/proc/self/cgroup")
MOUNT = Path("/sys/fs/cgroup")

# Version 2, then version 1: the limit, the usage, and the part of the usage that can be dropped.
_MEMORY_FILES = [
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
]


@attrs.frozen
class MemoryLimit:
    limit: int
    _usage: Path
    _reclaimable: str

    def used(self) -> int:
        """Return the bytes in use, less the page cache that would be dropped before an OOM kill."""
        cache = _field(self._usage.with_name("memory.stat"), self._reclaimable)
        return int(self._usage.read_text("utf-8")) - cache


@attrs.frozen
class CpuQuota:
    cores: float
    _usage: Path

    def seconds(self) -> float:
        """The CPU time that the whole container has used."""
        if self._usage.name == "cpu.stat":
            return _field(self._usage, "usage_usec") / 1e6
        return int(self._usage.read_text("utf-8")) / 1e9


def memory_limits(below: int) -> list[MemoryLimit]:
    """Return each memory limit under ``below`` bytes, including those of parent cgroups."""
    limits = []
    for folder in _folders("memory"):
        for limit_file, usage_file, reclaimable in _MEMORY_FILES:
            with contextlib.suppress(OSError, ValueError):  # The other version, or "max".
                if (limit := int((folder / limit_file).read_text("utf-8"))) < below:
                    limits.append(MemoryLimit(limit, folder / usage_file, reclaimable))
    return limits


def cpu_quota(below: float) -> CpuQuota | None:
    """The tightest quota, if it is under ``below`` cores."""
    quotas = []
    for folder in _folders("cpu"):
        with contextlib.suppress(OSError, ValueError):
            quota, period = map(int, (folder / "cpu.max").read_text("utf-8").split())
            quotas.append(CpuQuota(quota / period, folder / "cpu.stat"))
        with contextlib.suppress(OSError, ValueError):
            quota = int((folder / "cpu.cfs_quota_us").read_text("utf-8"))
            period = int((folder / "cpu.cfs_period_us").read_text("utf-8"))
            usage = MOUNT / "cpuacct" / folder.relative_to(MOUNT / "cpu") / "cpuacct.usage"
            if usage.exists():
                quotas.append(CpuQuota(quota / period, usage))
    binding = (quota for quota in quotas if 0 < quota.cores < below)
    return min(binding, key=lambda quota: quota.cores, default=None)


def _folders(controller: str) -> Iterator[Path]:
    """Yield this process's cgroup and its ancestors: a container mounts only part of the path."""
    for line in MEMBERSHIP.read_text("utf-8").splitlines() if MEMBERSHIP.exists() else []:
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            root, path = MOUNT / controller if controllers else MOUNT, PurePosixPath(group[1:])
            yield from (root / each for each in (path, *path.parents))


def _field(file: Path, name: str) -> int:
    words = file.read_text("utf-8").split()
    return int(words[words.index(name) + 1]) if name in words else 0
