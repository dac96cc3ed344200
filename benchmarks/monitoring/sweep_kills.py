"""Twenty SIGKILLs at random moments, of a sweep, its run, or both. No trial may be lost.

Each sweep is brought to its end by the same command. Every run must then have finished or been
pruned, with the very metrics of an undisturbed run of its config.
"""

import collections
import contextlib
import itertools
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

import rlkernel
from rlkernel.testing import repeatable_metrics

KILLS, TRIALS = 20, 4
KINDS = [
    ["--try", "trainer.lr=1e-4,3e-4,1e-3,3e-3"],
    ["--try", "trainer.lr=1e-4..3e-3", "--trials", str(TRIALS)],
]
CONFIG = {
    "device": "cpu",
    "stop": {"updates": 1200},
    "validate": {"every_updates": 200},
    "trainer": {"use": "rlkernel.testing.points:Climber"},
    "rewards": {"near": {"use": "rlkernel.testing.points:Near"}},
}
RLKERNEL = [sys.executable, "-m", "rlkernel"]


def disturb(command, patience, kills):
    """Run a sweep to its end, killing it while any kills are left."""
    process = None
    while True:
        process = process or psutil.Popen(command, stdout=subprocess.DEVNULL)
        with contextlib.suppress(psutil.TimeoutExpired):
            code = process.wait(random.uniform(0, patience) if kills.total() < KILLS else None)
            assert code == 0
            return
        workers = process.children()
        target = random.choice(["the sweep", "its run", "both"]) if workers else "the sweep"
        kills[target] += 1
        for victim in [process] * (target != "its run") + workers * (target != "the sweep"):
            with contextlib.suppress(psutil.NoSuchProcess):
                victim.kill()
        if target != "its run":
            process.wait()
            process = None


def check(folder, counts):
    runs = [rlkernel.RunDirectory(file.parent) for file in sorted(folder.glob("*/run.json"))]
    counts["lost"] += TRIALS - len(runs)
    for run in runs:
        pruned = str(run.record()["reason"]).startswith("pruned")
        limit = f"stop.updates={run.metrics()['steps'].step[-1]}"
        twin = rlkernel.run(
            run.path / "config.yaml", [limit, "validate.in_short_runs=0"], quiet=True
        )
        whole = pruned or run.status() == "finished"
        counts[
            "exact" if whole and repeatable_metrics(run) == repeatable_metrics(twin) else "lost"
        ] += 1
        counts["pruned"] += pruned
        counts["resumed"] += any(
            e["event"] == "start" and 0 < e["step"] < 1200 for e in run.events()
        )
    winner = rlkernel.check(folder / "best.yaml")["trainer"]
    assert [run.config()["trainer"] for run in runs if run.results()] == [winner]


def main():
    random.seed(0)
    kills, counts = collections.Counter(), collections.Counter(lost=0)
    with tempfile.TemporaryDirectory() as temporary, contextlib.chdir(temporary):
        Path("toy.yaml").write_text(json.dumps(CONFIG), "utf-8")
        start = time.monotonic()
        subprocess.run([*RLKERNEL, "run", "toy.yaml"], check=True, capture_output=True)
        patience = 2 * (time.monotonic() - start)
        for number, options in enumerate(itertools.cycle(KINDS)):
            folder = Path(f"sweep-{number}")
            disturb([*RLKERNEL, "sweep", "toy.yaml", *options, "--out", folder], patience, kills)
            check(folder, counts)
            if kills.total() == KILLS:
                break
    print(f"kills: {dict(kills)}, in {number + 1} sweeps; runs: {dict(counts)}")
    return counts["lost"] > 0


if __name__ == "__main__":
    sys.exit(main())
