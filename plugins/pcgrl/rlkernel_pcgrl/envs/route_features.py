"""Features for route goals: how near its range an edit at each cell would bring a route.

They are measured from the level's own range, so they mean the same at any size and target.
"""

import numpy as np
from numpy.typing import ArrayLike

from rlkernel_pcgrl.arrays import Floats, Ints
from rlkernel_pcgrl.envs.scaling import DISTANCE_KNEE, compress
from rlkernel_pcgrl.grid import Grid
from rlkernel_pcgrl.rules.game import Stats


def inputs(
    statistic: str, grid: Grid, stats: Stats, version: int | None
) -> tuple[list[ArrayLike], list[Floats]]:
    """Return ``(B, height, width)`` feature planes, and ``(B,)`` summaries of them."""
    game = stats.game
    low, high = stats.bounds[:, game.rows[statistic], :, None, None]
    now, options = _lengths(statistic, grid, stats)
    miss, miss_now = (lengths - np.clip(lengths, low, high) for lengths in (options, now))
    hit, gain = miss == 0, _symlog(abs(miss_now) - abs(miss), version)
    planes = [*hit, *gain, *_symlog(miss, version)]
    return planes, [*hit.any((2, 3)), *gain.max((2, 3)), _symlog(miss_now[:, 0, 0], version)]


def _lengths(statistic: str, grid: Grid, stats: Stats) -> tuple[Ints, Ints]:
    """Return the route's ``(B, 1, 1)`` length, and its length after each possible edit.

    Those are ``(1 + waypoints, B, height, width)``: with a cell blocked or opened, and with each
    waypoint moved there. A missing leg counts as 0.
    """
    legs = list(stats.game.routes[statistic].legs(stats.game.legend))
    changes = np.zeros((len(legs) + 2, *grid.levels.shape), np.int32)
    now = np.zeros((len(grid.levels), 1, 1), np.int32)
    for index, leg in enumerate(legs):
        length = np.maximum(grid.distance(*leg), 0)[:, None, None]
        near, far, toggled = (np.maximum(moves, 0) - length for moves in grid.what_if(*leg))
        now += length
        changes[0] += toggled
        changes[index + 1] += far
        changes[index + 2] += near
    return now, now + changes


def _symlog(moves: Ints, version: int | None) -> Floats:
    size = np.log1p(compress(abs(moves), DISTANCE_KNEE, version))
    squashed: Floats = np.copysign(size, moves, dtype=np.float32) / 2
    return squashed
