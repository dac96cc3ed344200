"""The CPU time of a sweep, against that of the same runs made one by one with ``rlkernel run``.

The trainer is the kernel's toy, whose updates are so cheap that any cost of watching them shows.
Runs of one update give the start-up time of each side.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from rlkernel_monitoring import sweep

UPDATES, ROUNDS = 8000, 3
KINDS = {
    "grid": {"tries": ["trainer.lr=1e-4,1e-3"]},
    "search": {"tries": ["trainer.lr=1e-4..1e-3"], "trials": 2},
}
CONFIG = {
    "device": "cpu",
    "evaluate": False,
    "validate": {"every_updates": UPDATES // 8, "in_short_runs": 0},
    "trainer": {"use": "rlkernel.testing.points:Climber"},
    "rewards": {"near": {"use": "rlkernel.testing.points:Near"}},
}


def cpu_seconds():
    return sum(os.times()[:4])  # This process's, and its ended children's.


def measure(options, updates):
    """Return the CPU-seconds of a sweep, and of its runs made again as far as they went."""
    with tempfile.TemporaryDirectory() as temporary:
        file = Path(temporary, "toy.yaml")
        file.write_text(json.dumps(CONFIG | {"stop": {"updates": updates}}), "utf-8")
        start = cpu_seconds()
        result = sweep(file, out=Path(temporary, "sweep"), **options)
        swept = cpu_seconds() - start
        commands = [again(trial.runs[0], Path(temporary, trial.name)) for trial in result.trials]
        start = cpu_seconds()
        for command in commands:
            subprocess.run(command, check=True, capture_output=True)
        return swept, cpu_seconds() - start


def again(run, out):
    limit = f"stop.updates={run.metrics()['steps'].step[-1]}"
    return [sys.executable, "-m", "rlkernel", "run", run.path / "config.yaml", limit, "--out", out]


def main():
    for kind, options in KINDS.items():
        starts = [measure(options, 1) for _ in range(ROUNDS)]
        sweep_start, plain_start = map(statistics.median, zip(*starts, strict=True))
        rounds = [measure(options, UPDATES) for _ in range(ROUNDS)]
        ratios = sorted((swept - sweep_start) / (plain - plain_start) for swept, plain in rounds)
        print(
            f"{kind}: start-up {sweep_start / 2:.2f} s a trial, against {plain_start / 2:.2f} s; "
            f"plain runs {statistics.median(plain for _, plain in rounds):.1f} s; "
            f"ratio {statistics.median(ratios):.3f} ({ratios[0]:.3f} to {ratios[-1]:.3f})",
            flush=True,
        )


if __name__ == "__main__":
    main()
