"""Features for count goals: whether an edit would bring the counts nearer their ranges.

The wide policy weighs it alike for all tiles. Without that, it can stop trying a tile that is
seldom needed before it has learned when to place one.
"""

import numpy as np

from rlkernel_pcgrl.arrays import Floats, Levels
from rlkernel_pcgrl.rules.game import Stats
from rlkernel_pcgrl.rules.statistics import Count


def outcomes(levels: Levels, stats: Stats) -> Floats:
    """Return ``(tiles, 1, B, cells)`` signs of the gain from writing each tile in each cell."""
    game, tiles = stats.game, np.arange(len(stats.game.tiles))
    gains = np.zeros((len(tiles), len(levels), len(tiles)), np.float32)  # New tile, level, old.
    for row, goal in enumerate(game.goals):
        if isinstance(goal.of, Count):
            counted = np.bincount(game.legend.indices(goal.of.tiles), minlength=len(tiles))[tiles]
            after = stats.table[row, :, None] + counted[:, None, None] - counted
            low, high = stats.bounds[:, row, :, None]
            gains += goal.weight * (stats.gaps[row, :, None] - abs(after - after.clip(low, high)))
    rows = np.arange(len(levels))[:, None]
    signs: Floats = np.sign(gains)[:, rows, levels.reshape(len(levels), -1)]
    return signs[:, None]
