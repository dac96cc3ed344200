"""The CPU time that a sweep adds to that of its runs.

Two whole runs differ by more than 5% from noise alone, so this reads the sweep's own clocks: its
process's, and that of the pruner, which is all that a trial's process does besides its run. The
trainer is the kernel's toy, whose runs are short and whose metrics come fast.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rlkernel_monitoring import sweep
from rlkernel_monitoring.sweeps.folder import SweepFolder
from rlkernel_monitoring.sweeps.space import Space
from rlkernel_monitoring.sweeps.study import Study

TRIALS, UPDATES, VALIDATIONS, ROUNDS = 4, 12_000, 8, 5
KINDS = {
    "grid": {"tries": ["trainer.lr=1e-5,3e-5,1e-4,3e-4"]},
    "search": {"tries": ["trainer.lr=1e-5..3e-4"], "trials": TRIALS},
}
CONFIG = {
    "device": "cpu",
    "evaluate": False,
    "stop": {"updates": UPDATES},
    "validate": {"every_updates": UPDATES // VALIDATIONS},
    "trainer": {"use": "rlkernel.testing.points:Climber"},
    "rewards": {"near": {"use": "rlkernel.testing.points:Near"}},
}


def measure(job, *arguments, **options):
    """Return a job's CPU-seconds in this process, and in the processes that it starts."""
    own, children = time.process_time(), sum(os.times()[2:4])
    job(*arguments, **options)
    return time.process_time() - own, sum(os.times()[2:4]) - children


def start_up(file, folder):
    """Return the median CPU-seconds of a run of one update, alone and in each kind of sweep."""
    times = {"alone": [], "grid": [], "search": []}
    for number in range(ROUNDS):
        out, short = folder / str(number), ["stop.updates=1"]
        command = [sys.executable, "-m", "rlkernel", "run", file, *short, "--out", out / "alone"]
        times["alone"].append(measure(subprocess.run, command, check=True, capture_output=True)[1])
        for kind, options in [
            ("grid", {"tries": ["trainer.lr=0.1"]}),
            ("search", KINDS["search"] | {"trials": 1}),
        ]:
            times[kind].append(measure(sweep, file, short, out=out / kind, **options)[1])
    return {kind: statistics.median(seconds) for kind, seconds in times.items()}


def pruner_seconds(file, folder):
    """Return the CPU-seconds of all the questions that one more trial would ask the pruner."""
    study = Study(SweepFolder(folder))
    study.ask(Space.parse(file, [], KINDS["search"]["tries"]), seed=0)
    percents = range(100 // VALIDATIONS, 101, 100 // VALIDATIONS)
    return measure(lambda: [study.should_prune(TRIALS, percent, 0) for percent in percents])[0]


def main():
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        file = folder / "toy.yaml"
        file.write_text(json.dumps(CONFIG), "utf-8")
        starts = start_up(file, folder)
        print("start-up:", ", ".join(f"{kind} {seconds:.2f} s" for kind, seconds in starts.items()))
        for kind, options in KINDS.items():
            own, children = measure(sweep, file, out=folder / kind, **options)
            pruning = TRIALS * pruner_seconds(file, folder / kind) if kind == "search" else 0
            runs = children - TRIALS * starts[kind] - pruning
            print(
                f"{kind}: runs {runs:.1f} s, the sweep's process {own:.2f} s, "
                f"the pruner {pruning:.3f} s; {(own + pruning) / runs:.1%} more"
            )


if __name__ == "__main__":
    main()
