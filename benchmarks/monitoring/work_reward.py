"""What charging for solver states does to a sokoban generator: the cost to verify, and quality.

Each policy makes the same number of levels from held-out start maps, with no search or filter.
"""

import tempfile

import numpy as np

import rlkernel
import rlkernel_pcgrl

PRICES = [0, 0.0002, 0.001]
SEEDS = [0, 1]
UPDATES = 150
LEVELS = 1000


def measure(price, seed):
    settings = {"seed": seed, "stop.updates": UPDATES, "trainer.episodes": 100}
    with tempfile.TemporaryDirectory() as folder:
        charged = {"rewards.resource_cost.price": price}
        run = rlkernel.run("pcgrl/sokoban", settings | charged, out=folder, quiet=True)
        levels = rlkernel_pcgrl.generate(run, LEVELS, raw=True)
        training = run.metrics()["resource_cost/work"].value.mean()
    states = levels[0].game.stats(np.stack([level.map for level in levels]))["work"]
    good = states[[bool(level.meets_every_goal) for level in levels]]
    return {
        "states per training step": training,
        "states per level": states.mean(),
        "states per level that meets every goal": good.mean(),
        "% that meet every goal": 100 * len(good) / LEVELS,
        "% playable": 100 * sum(bool(level.playable) for level in levels) / LEVELS,
    }


def main():
    rows = {price: [] for price in PRICES}
    for seed in SEEDS:
        for price in PRICES:
            rows[price].append(row := measure(price, seed))
            figures = ", ".join(f"{value:.1f}" for value in row.values())
            print(f"price {price}, seed {seed}: {figures}", flush=True)
    for price, seeds in rows.items():
        print(f"price {price}: the mean over seeds, and their range")
        for name in seeds[0]:
            values = [row[name] for row in seeds]
            print(f"  {name}: {np.mean(values):.1f} ({min(values):.1f}–{max(values):.1f})")


if __name__ == "__main__":
    main()
