"""Train a policy on a simulated designer's 40 marks, and compare it with ``generate --taste``.

    python -m benchmarks.pcgrl.taste_policy GAME --out FOLDER [--tastes ambushes ...]

FOLDER keeps the marks, the runs and pictures of their levels.
"""

import argparse
import time
from pathlib import Path

import attrs
import numpy as np

import rlkernel
import rlkernel_pcgrl
from benchmarks.pcgrl.designers import GAMES, TASTES, Designer, Scene
from rlkernel_pcgrl import api

RECIPES = {
    "zelda": ("pcgrl/zelda", {}),
    "crypt": ("pcgrl/styled", {"stop.updates": 24, "trainer.episodes": 32}),
    "keep": ("pcgrl/rooms", {"trainer.episodes": 32}),
}
MARKS, USUAL = 40, 200


def timed(sampler, count):
    """Return verified levels, and the CPU milliseconds of each, failed attempts included."""
    attrs.evolve(sampler, seed=0).take(1, raw=False)  # Compiling is not timed.
    began = time.process_time()
    levels = sampler.take(count, raw=False)
    return levels, 1000 * (time.process_time() - began) / len(levels)


def without_choosing(sampler):
    """Change the sampler of ``--taste`` to polish every level, and keep it."""
    request = sampler.request
    task = attrs.evolve(request.task, taste=request.taste.score)
    return attrs.evolve(sampler, request=attrs.evolve(request, task=task, taste=None))


def scenes(levels):
    return [Scene(level.game, level.map) for level in levels]


def variety(levels):
    """The mean share of cells in which two levels differ."""
    maps = np.array([level.map for level in levels])
    return (maps[:, None] != maps).mean() * len(maps) / (len(maps) - 1)


def main(game, out, tastes, count, seed):
    out.mkdir(parents=True, exist_ok=True)
    recipe, settings = RECIPES[game]
    plain = api.game_sampler(GAMES[game], api.Order(seed=seed), search=False)
    usual, milliseconds = timed(plain, USUAL)
    print(f"{game}: {milliseconds:.1f} ms for a usual level; {variety(usual):.0%} differ")
    usual, order, figures = scenes(usual), api.Order(seed=seed + 1), {}
    for taste in tastes:
        designer, name = Designer(taste, usual), f"{game}-{taste.replace(' ', '-')}"
        marks = out / f"{name}.jsonl"
        rng = rlkernel.derive_rng(seed, *taste.encode())
        designer.write_marks([usual[n] for n in rng.permutation(USUAL)[:MARKS]], rng, marks)
        began = time.process_time()
        changes = settings | {"rewards.taste.marks": str(marks), "evaluate": False}
        run = rlkernel.run(recipe, changes, out=out / name)
        print(f"{taste}: trained in {time.process_time() - began:.0f} CPU-seconds")
        choosing = api.game_sampler(GAMES[game], attrs.evolve(order, taste=marks), search=False)
        samplers = {
            "--taste": choosing,
            "polishing alone": without_choosing(choosing),
            "trained": api.policy_sampler(run.path, order, checkpoint="best", trust=False),
        }
        for system, sampler in samplers.items():
            levels, milliseconds = timed(sampler, count)
            row = designer.percentiles(scenes(levels)).mean(), milliseconds, variety(levels)
            figures.setdefault(system, []).append(row)
            report(f"{taste}, {system}", *row)
        rlkernel_pcgrl.write_levels(levels[:12], out / f"{name}.png")
    for system, rows in figures.items():
        report(f"mean, {system}", *np.mean(rows, 0))


def report(label, percentile, milliseconds, differ):
    print(f"{label}: percentile {percentile:.0f}, {milliseconds:.1f} ms, {differ:.0%} differ")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", choices=RECIPES)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--tastes", nargs="+", default=[*TASTES])
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--seed", type=int, default=100)
    main(**vars(parser.parse_args()))
