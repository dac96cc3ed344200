"""The peak memory of this process."""

import re
from pathlib import Path

_STATUS = Path("/proc/self/status")


def peak_memory_mb() -> int | None:
    """Return the peak resident set size (RSS), or ``None`` on a system other than Linux.

    ``getrusage`` would not do: its figure starts from that of the process that launched this one.
    """
    found = _STATUS.exists() and re.search(rb"VmHWM:\s*(\d+) kB", _STATUS.read_bytes())
    return round(int(found[1]) / 1024) if found else None
