"""How symmetric and how playable 1,000 `--raw` levels of each of some runs are.

python -m benchmarks.pcgrl.symmetry runs/zelda runs/symmetric
"""

import sys

import numpy as np

import rlkernel_pcgrl

for run in sys.argv[1:]:
    levels = rlkernel_pcgrl.generate(run, 1000, raw=True)
    walls = np.array([level.map == level.game.legend.wall for level in levels])
    matched = walls & walls[:, :, ::-1]
    print(
        f"{run}: {matched.sum() / walls.sum():.1%} of walls have a mirror image; "
        f"{(matched == walls).all((1, 2)).mean():.1%} of levels are wholly symmetric; "
        f"{walls.mean():.1%} of cells are walls; "
        f"{np.mean([level.playable for level in levels]):.1%} playable; "
        f"{np.mean([level.meets_every_goal for level in levels]):.1%} meet every goal"
    )
