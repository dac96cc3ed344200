"""A pruned search against a 16-point grid, over zelda's learning rate and entropy bonus.

Each search adds trials until it has used half the grid's CPU time, and one that ends after that
does not count. All runs have one training seed; the searches differ in their sampler's.
"""

import os
import tempfile
import time
from pathlib import Path

import rlkernel
from rlkernel_monitoring import sweep

FIXED = ["evaluate=false"]
KEYS = ["trainer.learning_rate", "trainer.ent_coef"]
GRID, RANGE = "1e-4,1e-3,1e-2,1e-1", "1e-4..1e-1"
SEARCHES = 3


def cpu_seconds():
    return sum(os.times()[:4])  # This process's, and its ended children's.


def describe(result, seconds):
    pruned = sum(trial.status == "pruned" for trial in result.trials)
    updates = sum(int(trial.runs[0].metrics()["steps"].step[-1]) for trial in result.trials)
    return (
        f"{result.best.score:.3f} with {', '.join(result.best.settings.values())}; {seconds:.0f} "
        f"CPU-seconds, {len(result.trials)} trials, {pruned} pruned, {updates} updates"
    )


def search(name, out, budget):
    overrides, tries = [*FIXED, f"name={name}"], [f"{key}={RANGE}" for key in KEYS]
    start, trials, within = cpu_seconds(), 0, "no trial"
    while True:
        trials += 1
        result = sweep("pcgrl/zelda", overrides, tries=tries, trials=trials, out=out)
        if (seconds := cpu_seconds() - start) > budget:
            return within
        within = describe(result, seconds)


def main():
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        # The game's rules are compiled on first use, which would count against the grid.
        rlkernel.run("pcgrl/zelda", [*FIXED, "stop.updates=1"], out=folder / "first", quiet=True)
        start, own = cpu_seconds(), time.process_time()
        tries = [f"{key}={GRID}" for key in KEYS]
        grid = sweep("pcgrl/zelda", FIXED, tries=tries, out=folder / "grid")
        seconds, own = cpu_seconds() - start, time.process_time() - own
        print(f"grid: {describe(grid, seconds)}; the sweep's own process {own / seconds:.1%}")
        print("its scores:", *(f"{trial.score:.3f}" for trial in grid.trials), flush=True)
        for number in range(SEARCHES):
            name = f"search-{number}"
            print(f"{name}: {search(name, folder / name, seconds / 2)}", flush=True)


if __name__ == "__main__":
    main()
