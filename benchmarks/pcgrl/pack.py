"""The size of a game's pack, the CPU time to make it, and whether its loaders can be relied on.

Every loader makes the floors of the same seeds, half of them with a target. Those of Python are
checked against the game, and the others must equal them. A floor in Node is timed beside the
generator that made the pack.

    python -m benchmarks.pcgrl.pack dungeon.yaml
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

import rlkernel_pcgrl
from rlkernel_pcgrl.formats import text
from rlkernel_pcgrl.loading.games import find_game
from rlkernel_pcgrl.pack import loader
from tools.pcgrl import engines

TIMER = """
import { readFileSync } from "node:fs";
import { generate } from "./levels.mjs";
const pack = JSON.parse(readFileSync("pack.json", "utf8"));
for (const targets of [{}, { [pack.statistics[0]]: pack.layouts[0].stats[0] }]) {
  const start = process.cpuUsage();
  for (let seed = 0; seed < 10000; seed++) generate(pack, seed, targets);
  const { user, system } = process.cpuUsage(start);
  console.log((user + system) / 1000 / 10000);
}
"""


def requests_for(pack, count):
    rng = np.random.default_rng(0)
    seeds, layouts = rng.integers(2**32, size=count), rng.integers(len(pack.layouts), size=count)
    return [
        (seed, {pack.statistics[0]: pack.layouts[layout].stats[0]} if seed % 2 else {})
        for seed, layout in zip(seeds.tolist(), layouts, strict=True)
    ]


def count_verified(floors, game):
    levels = (text.decode(floor.rows, game)[0] for floor in floors)
    return sum(int(game.stats(level[None]).meets_every_goal[0]) for level in levels)


def measure(file, count, folder):
    rlkernel_pcgrl.generate(file, 2)  # This may compile.
    start = time.process_time()
    pack = rlkernel_pcgrl.write_pack(file, folder)
    seconds = time.process_time() - start
    yield "whole levels" if pack.whole_levels else "layouts", len(pack.layouts)
    yield "pack.json, kB", round((folder / "pack.json").stat().st_size / 1000)
    yield "CPU seconds to make it", f"{seconds:.1f}"
    timer = ["node", "--input-type=module", "-e", TIMER]
    plain, aimed = map(float, subprocess.check_output(timer, cwd=folder).split())
    yield "ms per floor in Node", f"{plain:.2f}, or {aimed:.2f} with a target"
    yield "times as fast as generating", round(1000 * seconds / len(pack.layouts) / plain)
    requests = requests_for(pack, count)
    floors = [loader.generate(pack, *request) for request in requests]
    yield "distinct floors", f"{len({tuple(floor.rows) for floor in floors})} of {count}"
    yield "meet every goal", f"{count_verified(floors, find_game(file))} of {count}"
    for engine in filter(engines.is_installed, engines.COMMANDS):
        theirs = engines.floors(engine, folder, requests)
        same = sum(a == b for a, b in zip(floors, theirs, strict=True))
        yield f"the same in {engine}", f"{same} of {count}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game")
    parser.add_argument("--floors", type=int, default=10_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name, value in measure(arguments.game, arguments.floors, Path(scratch)):
            print(f"| {name} | {value} |", flush=True)
