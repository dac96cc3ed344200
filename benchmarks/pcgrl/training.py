"""Timing a whole `rlkernel run`."""

import os
import resource
import subprocess
import sys


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def train(settings, out, paths=()):
    """Return the CPU-seconds of one `rlkernel run`, importing from `paths` first."""
    search = os.pathsep.join([*paths, os.environ.get("PYTHONPATH", "")])
    command = [sys.executable, "-m", "rlkernel", "run", *settings, "--out", out]
    start = children_cpu()
    subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": search})
    return children_cpu() - start
