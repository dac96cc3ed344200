"""A pruned search against a 16-point grid, over zelda's learning rate and entropy bonus.

Each search adds trials until it has used half the grid's CPU time, and one that ends after that
does not count. All runs have one training seed; the searches differ in their sampler's.

The runs are short, and starting a process would take as long as training. So this calls the sweep's
sampler, pruner and worker in one process, and then charges each trial for one measured start-up.
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import rlkernel
from rlkernel_monitoring.runs.summary import SCORE
from rlkernel_monitoring.sweeps.folder import SweepFolder
from rlkernel_monitoring.sweeps.outcome import Outcome
from rlkernel_monitoring.sweeps.space import Space
from rlkernel_monitoring.sweeps.study import Study
from rlkernel_monitoring.sweeps.worker import Job, work

RECIPE = "pcgrl/zelda"
SHORT = ["stop.updates=32", "validate={every_updates: 6, in_short_runs: 0}", "evaluate=false"]
KEYS = ["trainer.learning_rate", "trainer.ent_coef"]
GRID, RANGE = "1e-4,1e-3,1e-2,1e-1", "1e-4..1e-1"
SEARCHES = 2


def trials(path, values, seed=0):
    """Yield each trial's settings, its score if it finished, and the CPU-seconds used so far."""
    folder, space = SweepFolder(path), Space.parse(RECIPE, SHORT, [f"{k}={values}" for k in KEYS])
    folder.create()
    study, start = Study(folder), time.process_time()
    for number in itertools.count() if space.is_search else range(len(space.points())):
        study.ask(space, seed) if space.is_search else study.add(space, [space.points()[number]])
        settings = study.trials()[number].settings
        job = Job(
            folder=str(path),
            name=str(number),
            source=RECIPE,
            overrides=space.overrides_for(settings),
            settings=settings,
            metric=SCORE,
            report_to=number if space.is_search else None,
        )
        work(job)
        outcome = Outcome.read(job.path, SCORE)
        score = outcome.score if outcome.status == "finished" else None
        study.tell(number, score)
        yield ", ".join(settings.values()), score, time.process_time() - start


def describe(done, start_up=0.0):
    finished = [(score, settings) for settings, score, _ in done if score is not None]
    (score, settings), seconds = max(finished), done[-1][2] + start_up * len(done)
    pruned = len(done) - len(finished)
    return f"{score:.3f} at {settings}; {seconds:.0f} s, {len(done)} trials, {pruned} pruned"


def main():
    with tempfile.TemporaryDirectory() as temporary:
        folder, empty = Path(temporary), [*SHORT, "stop.updates=0"]
        rlkernel.run(RECIPE, [*SHORT, "stop.updates=1"], out=folder / "warm-up", quiet=True)
        own, children = time.process_time(), sum(os.times()[2:4])
        rlkernel.run(RECIPE, empty, out=folder / "here", quiet=True)
        own = time.process_time() - own
        command = [sys.executable, "-m", "rlkernel", "run", RECIPE, *empty, "--out", folder / "new"]
        subprocess.run(command, check=True, capture_output=True)
        start_up = sum(os.times()[2:4]) - children - own

        grid = list(trials(folder / "grid", GRID))
        budget = grid[-1][2] / 2
        print(
            f"grid: {describe(grid)}\n  with {start_up:.1f} s a start: {describe(grid, start_up)}"
        )
        print("  its scores:", *(f"{score:.2f}" for _, score, _ in grid), flush=True)
        for seed in range(SEARCHES):
            search = trials(folder / str(seed), RANGE, seed)
            done = list(itertools.takewhile(lambda trial: trial[2] <= budget, search))
            charged = [
                trial
                for count, trial in enumerate(done, start=1)
                if trial[2] + count * start_up <= budget + len(grid) * start_up / 2
            ]
            print(f"search {seed}: {describe(done)}")
            print(f"  with start-up: {describe(charged, start_up)}", flush=True)


if __name__ == "__main__":
    main()
