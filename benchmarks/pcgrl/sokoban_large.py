"""CPU time for each verified 10 × 10 level of four crates: a trained policy beside search.

rlkernel run pcgrl/sokoban-large --out runs/large
python -m benchmarks.pcgrl.sokoban_large runs/large
"""

import argparse
import time

import numpy as np

import rlkernel_pcgrl
from tools.pcgrl import plain_pushes

FIGURES = ("pushes", "crate-changes", "moves")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("run")
parser.add_argument("--count", type=int, default=100)
arguments = parser.parse_args()
generators = {
    "policy": (rlkernel_pcgrl.generate, arguments.run),
    "search": (rlkernel_pcgrl.generate_by_search, "sokoban-large"),
}
rlkernel_pcgrl.generate(arguments.run, 1, size=(3, 3), raw=True)  # Imports torch, loads kernels.

for name, (generate, source) in generators.items():
    start = time.process_time()
    levels = generate(source, arguments.count, size=(10, 10), targets={"crates": 4})
    milliseconds = 1000 * (time.process_time() - start) / len(levels)
    figures = [tuple(level.stats[each] for each in FIGURES) for level in levels]
    for level, claimed in zip(levels, figures, strict=True):
        assert plain_pushes.play(level.map.tolist(), level.details["solution"]) == (claimed, set())
    pushes, changes, moves = np.mean(figures, axis=0)
    print(
        f"{name}: {milliseconds:.0f} ms for each of {len(levels)} levels; "
        f"on average {pushes:.1f} pushes, {changes:.1f} changes and {moves:.0f} moves",
        flush=True,
    )
