"""Sokoban levels solved per CPU-second: the golden levels that reach the solver, batched by size.

python -m benchmarks.pcgrl.solver_speed
"""

import json
import time
from pathlib import Path

import numpy as np

from rlkernel_pcgrl.games.sokoban import Sokoban
from tools.pcgrl import plain

lines = Path("tests/pcgrl/golden/sokoban.jsonl").read_text().splitlines()
rows = [row for row in map(json.loads, lines) if row["optimal"] is not None]
by_size = {}
for row in rows:
    by_size.setdefault(np.shape(row["map"]), []).append(row)
batches = [np.array([row["map"] for row in group]) for group in by_size.values()]
expected = [row["optimal"] for group in by_size.values() for row in group]
game = Sokoban()


def rate(solve_all, repeats):
    assert solve_all() == expected
    start = time.process_time()
    for _ in range(repeats):
        solve_all()
    return repeats * len(rows) / (time.process_time() - start)


fast = rate(lambda: [n for batch in batches for n in game.stats(batch)["sol-length"].tolist()], 100)
slow = rate(
    lambda: [plain.shortest_solution(m) or 0 for batch in batches for m in batch.tolist()], 1
)
print(
    f"{len(rows)} levels: {fast:,.0f} a second, plain search {slow:,.0f}: {fast / slow:.0f} times"
)
