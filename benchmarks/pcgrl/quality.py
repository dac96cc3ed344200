"""Train a recipe, then judge 1,000 `--raw` levels by the plain Python rules.

The CPU time is that of the whole `rlkernel run`: start-up, validation and closing table included.

    python -m benchmarks.pcgrl.quality pcgrl/zelda --seeds 0 1 2
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import rlkernel_pcgrl
from benchmarks.pcgrl.training import train
from tools.pcgrl import plain


def zelda(levels):
    """By the game's own goals, whatever target a steered policy was given."""
    stats = [plain.zelda(level.map.tolist()) for level in levels]
    wins = [
        level.playable and each["nearest-enemy"] >= 4 and each["path-length"] >= 16
        for level, each in zip(levels, stats, strict=True)
    ]
    goals = [win and 2 <= each["enemies"] <= 5 for win, each in zip(wins, stats, strict=True)]
    return {"playable": [level.playable for level in levels], "win": wins, "meet every goal": goals}


def sokoban(levels):
    """Every solution is replayed; the tests hold the solver's lengths equal to a plain search's."""
    moves = [level.details["solution"] or "" for level in levels]
    solved = [
        bool(m) and plain.solves(level.map, m) for level, m in zip(levels, moves, strict=True)
    ]
    return {"solvable": solved, "take 18 moves or more": [len(each) >= 18 for each in moves]}


def binary(levels):
    connected = [plain.binary(level.map.tolist())["regions"] == 1 for level in levels]
    return {"playable": connected, "win": [level.win for level in levels]}


def two_keys(levels):
    stats = [plain.two_keys(level.map.tolist()) for level in levels]
    goals = [
        (each["path-length"] or 0) >= 40
        and (each["regions"] == 1 and 3 <= each["monsters"] <= 6 and 1 <= each["potions"] <= 2)
        and (each["nearest-monster"] >= 5 and each["key-to-chest"] >= 8)
        for each in stats
    ]
    return {"playable": [bool(each["path-length"]) for each in stats], "meet every goal": goals}


def one_lock(levels):
    stats = [plain.one_lock(level.map.tolist()) for level in levels]
    goals = [
        bool(each)
        and (each["locked"] and each["path-length"] >= 16)
        and (each["regions"] == 1 and 2 <= each["monsters"] <= 5 and each["nearest-monster"] >= 4)
        for each in stats
    ]
    return {
        "have a real lock": [bool(each and each["locked"]) for each in stats],
        "meet every goal": goals,
    }


def by_its_own_rules(levels):
    return {
        "playable": [level.playable for level in levels],
        "meet every goal": [level.meets_every_goal for level in levels],
    }


CHECKS = {
    "Zelda": zelda,
    "Sokoban": sokoban,
    "Binary": binary,
    "two-keys": two_keys,
    "one-lock": one_lock,
}


def judge(run):
    levels = rlkernel_pcgrl.generate(run, 1000, raw=True, trust=True)
    check = CHECKS.get(type(levels[0].game).__name__, by_its_own_rules)
    maps = np.array([level.map.ravel() for level in levels])
    differing = np.mean([(maps[i] != maps[i + 1 :]).mean(1).sum() for i in range(999)]) / 500
    shares = ", ".join(f"{np.mean(flags):.1%} {name}" for name, flags in check(levels).items())
    return (
        f"{shares}; {len(np.unique(maps, axis=0))} distinct; two differ in {differing:.1%} of cells"
    )


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("recipe")
parser.add_argument("overrides", nargs="*")
parser.add_argument("--seeds", type=int, nargs="+", default=[0])
parser.add_argument("--keep", metavar="DIR", help="Keep each run, in DIR/SEED.")
arguments = parser.parse_args()

with tempfile.TemporaryDirectory() as scratch:
    settings = [arguments.recipe, *arguments.overrides]
    # Compile every kernel before any timing.
    train([*settings, "stop.updates=15", "trainer.episodes=8"], Path(scratch, "warm-up"))
    for seed in arguments.seeds:
        out = Path(arguments.keep or scratch, str(seed))
        seconds = train([*settings, f"seed={seed}"], out)
        print(f"{settings[0]}, seed {seed}: {seconds:.1f} CPU-seconds; {judge(out)}", flush=True)
