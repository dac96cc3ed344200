"""Timing a whole `rlkernel run`."""

import resource
import subprocess
import sys


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def train(settings, out):
    """Return the CPU-seconds of one `rlkernel run`."""
    command = [sys.executable, "-m", "rlkernel", "run", *settings, "--out", out]
    start = children_cpu()
    subprocess.run(command, check=True)
    return children_cpu() - start
