"""One zelda run under a real memory limit (ulimit -d, Linux), without the guard and with it.

Its memory grows as it goes, as with a reward that keeps an archive of what it has seen. The limit
is set from a first, unlimited run of two updates, so that they take 80% of it.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import attrs
import numpy as np
import psutil

import rlkernel

MB = 2**20
SETTINGS = ["trainer.n_envs=2048", "trainer.episodes=200", "stop.updates=10"]


@attrs.define
class Archive:
    """Keep some more memory after each update."""

    mb: int
    kept: list = attrs.field(init=False, factory=list)

    @rlkernel.hookimpl
    def on_step(self):
        self.kept.append(np.ones(self.mb * MB, np.uint8))


def train(out, *overrides, limit=None):
    """Run in a child process, and return the most memory that it was seen to hold."""
    command = [sys.executable, "-m", "rlkernel", "run", "pcgrl/zelda", *SETTINGS, *overrides]
    child, peak = psutil.Popen([*command, "--out", out], stdout=subprocess.DEVNULL), 0
    if limit:
        child.rlimit(resource.RLIMIT_DATA, (limit, limit))
    while child.poll() is None:
        peak = max(peak, child.memory_info().data)
        time.sleep(0.05)
    return peak


def main():
    with tempfile.TemporaryDirectory() as folder:
        limit = int(train(Path(folder, "unlimited"), "stop.updates=2") / 0.8)
        growth = round(0.03 * limit / MB)
        print(f"limit {limit / MB:,.0f} MB; the archive grows by {growth} MB an update", flush=True)
        archive = [f"observers.archive.use={__file__}:Archive", f"observers.archive.mb={growth}"]
        for name, more in [("without the guard", []), ("with the guard", ["observers.guard={}"])]:
            peak = train(Path(folder, name), *archive, *more, limit=limit)
            run = rlkernel.RunDirectory(Path(folder, name))
            shrinks = [event["step"] for event in run.events() if event["event"] == "shrink"]
            print(
                f"{name}: {run.status()} after {len(run.metrics()['steps'])} updates, "
                f"peak {peak / limit:.0%} of the limit, shrinks after updates {shrinks}",
                flush=True,
            )


if __name__ == "__main__":
    main()
