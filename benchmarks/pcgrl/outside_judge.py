"""Train a generator for each problem of pcg_benchmark, and have that package judge 100 levels.

In a problem marked +judged, its own quality test is one of the goals. It needs
github.com/amidos2006/pcg_benchmark to be installed.

    python -m benchmarks.pcgrl.outside_judge zelda-v0 sokoban-v0
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import pcg_benchmark

import rlkernel_pcgrl
from benchmarks.pcgrl.training import train

GAMES = Path(__file__).parent / "games"
COUNT, OVERSAMPLE = 100, 20
BRIEF = ["trainer.episodes=16"]
STEERED = "env.targets={way-to-key: {low: 2, high: 34, tolerance: 1}}"
TARGETS = {"zelda-v0": {"way-to-key": (2, 34)}}  # The judge finds routes of one length alike.
ZELDA = ["solid", "empty", "player", "key", "door", "enemy"]
SOKOBAN = ["solid", "empty", "player", "crate", "target"]
LODE_RUNNER = ["solid", "empty", "player", "gold", "enemy", "ladder", "rope"]
REVERSE_PLAY = [
    "pcgrl/sokoban-large",
    "env.sizes=[]",
    "env.targets=null",
    "stop.updates=25",
    *BRIEF,
]
STYLED = ["pcgrl/styled", "env.observation=specific", "stop.updates=10", *BRIEF]
# Each problem's game file, its tiles in the judge's order, and the recipe with its overrides.
PROBLEMS = {
    "binary-v0": ("binary.py", ["solid", "empty"], ["pcgrl/custom", "stop.updates=50"]),
    "zelda-v0": ("zelda.yaml", ZELDA, ["pcgrl/custom", STEERED]),
    "zelda-large-v0": ("zelda-large.yaml", ZELDA, ["pcgrl/custom", "stop.updates=80"]),
    "sokoban-v0": ("sokoban.py:Small", SOKOBAN, REVERSE_PLAY),
    "sokoban-large-v0": ("sokoban.py:Large", SOKOBAN, REVERSE_PLAY),
    "loderunnertile-v0": ("loderunner.yaml", LODE_RUNNER, STYLED),
    "loderunnertile-v0+judged": ("loderunner-judged.yaml", LODE_RUNNER, STYLED),
}
JUDGED = "  judged: {function: judged.py:lode_runner, needs-one: [player], want: 100}\n"


def train_for(problem, out):
    """Return the CPU-seconds of the whole `rlkernel run`."""
    game, _, recipe = PROBLEMS[problem]
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(GAMES, folder, dirs_exist_ok=True)
        Path(folder, "examples.txt").write_text(lode_runner_examples())
        plain = (GAMES / "loderunner.yaml").read_text()
        Path(folder, "loderunner-judged.yaml").write_text(plain + JUDGED)
        return train([*recipe, f"env.game={Path(folder, game)}", "evaluate=false"], out)


def lode_runner_examples():
    """Return the judge's own levels in our symbols, without the floor that it adds to any level."""
    files = Path(pcg_benchmark.__file__).parent.glob("probs/loderunnertile/data/level_*.txt")
    levels = ["\n".join(file.read_text().split()[:21]) for file in sorted(files)]
    return "\n\n".join(levels).translate(str.maketrans("0123456", "#.PGeH-"))


def reports(problem, judge, levels):
    """Return what the judge measures of each level.

    It has no tile for a covered target, so that is given as a crate or a player, and fails.
    """
    names = [name.removesuffix("-on-target") for name in levels[0].game.legend.names]
    codes = np.array([PROBLEMS[problem][1].index(name) for name in names])
    return judge.info([codes[level.map] for level in levels])


def pick(judge, pool):
    """Choose levels with the judge's own tests: first those that pass both beside all before."""
    good = [report for report in pool if judge.quality([report])[0] == 1]
    picked, alike = [], []
    for report in good:
        if len(picked) < COUNT:
            is_new = all(judge.diversity([report, other])[0] == 1 for other in picked)
            (picked if is_new else alike).append(report)
    return (picked + alike)[:COUNT]


def show(problem, name, judge, measured):
    quality, diversity = judge.quality(measured)[1] >= 1, judge.diversity(measured)[1] >= 1
    print(
        f"{problem}, {len(measured)} {name}: quality {quality.sum()}, diversity {diversity.sum()}",
        flush=True,
    )


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("problems", nargs="*", default=list(PROBLEMS), help=", ".join(PROBLEMS))
parser.add_argument("--seed", type=int, default=2, help="That of the levels.")
parser.add_argument("--pool", type=int, help="Also let the judge's tests pick from so many levels.")
parser.add_argument("--keep", metavar="DIR", help="Keep the runs here, and reuse those found.")
arguments = parser.parse_args()

with tempfile.TemporaryDirectory() as scratch:
    for problem in arguments.problems:
        run = Path(arguments.keep or scratch) / problem
        judge = pcg_benchmark.make(problem.removesuffix("+judged"))
        if not run.exists():
            print(f"{problem}: trained in {train_for(problem, run):.0f} CPU-seconds", flush=True)
        options = {"seed": arguments.seed, "trust": True, "targets": TARGETS.get(problem)}
        ways = {"raw": {"raw": True}, "verified": {}, "oversampled": {"oversample": OVERSAMPLE}}
        if problem.endswith("+judged"):  # Its function is too slow for so many levels.
            del ways["oversampled"]
        for name, way in ways.items():
            began = time.process_time()
            levels = rlkernel_pcgrl.generate(run, COUNT, **way, **options)
            name += f" in {time.process_time() - began:.0f} s"
            show(problem, name, judge, reports(problem, judge, levels))
        if arguments.pool:
            pool = reports(problem, judge, rlkernel_pcgrl.generate(run, arguments.pool, **options))
            show(problem, f"picked by the judge from {len(pool)}", judge, pick(judge, pool))
