"""Features for route goals: how near its range an edit at each cell would bring a route.

They are measured from the level's own range, so they mean the same at any size and target.
"""

import numpy as np
from numpy.typing import ArrayLike

from rlkernel_pcgrl.arrays import Floats, Ints
from rlkernel_pcgrl.envs.tiles import movement_features
from rlkernel_pcgrl.envs.tiles.scaling import DISTANCE_KNEE, compress
from rlkernel_pcgrl.grid import Grid
from rlkernel_pcgrl.grid.player import Leg
from rlkernel_pcgrl.rules.game import Stats


def inputs(
    statistic: str, grid: Grid, stats: Stats, clip: bool
) -> tuple[list[ArrayLike], list[Floats]]:
    """Return ``(B, height, width)`` feature planes, and ``(B,)`` summaries of them."""
    game = stats.game
    low, high = stats.bounds[:, game.rows[statistic], :, None, None]
    now, options = _lengths(statistic, grid, stats)
    miss, miss_now = (lengths - np.clip(lengths, low, high) for lengths in (options, now))
    hit, gain = miss == 0, _symlog(abs(miss_now) - abs(miss), clip)
    planes = [*hit, *gain, *_symlog(miss, clip)]
    return planes, [*hit.any((2, 3)), *gain.max((2, 3)), _symlog(miss_now[:, 0, 0], clip)]


def _lengths(statistic: str, grid: Grid, stats: Stats) -> tuple[Ints, Ints]:
    """Return the route's ``(B, 1, 1)`` length, and its length after each possible edit.

    Those are ``(1 + waypoints, B, height, width)``: with a cell blocked or opened, and with each
    waypoint moved there. A missing leg counts as 0. With locks or gravity they are estimates, and
    the keys that the route needs count as waypoints.
    """
    game = stats.game
    legs = movement_features.legs_by_the_keys(game, game.routes[statistic])
    changes = np.zeros((len(legs) + 2, *grid.levels.shape), np.int32)
    now = np.zeros((len(grid.levels), 1, 1), np.int32)
    measure = _under_gravity if game.movement.gravity else _on_foot
    for index, leg in enumerate(legs):
        moves, what_if = measure(grid, leg)
        length = np.maximum(moves, 0)[:, None, None]
        near, far, toggled = (np.maximum(each, 0) - length for each in what_if)
        now += length
        changes[0] += toggled
        changes[index + 1] += far
        changes[index + 2] += near
    if not grid.is_plain:  # The rules may have found a way that these legs are not.
        now = np.where(stats[statistic] > 0, stats[statistic], now[:, 0, 0])[:, None, None]
    return now, now + changes


def _on_foot(grid: Grid, leg: Leg) -> tuple[Ints, tuple[Ints, Ints, Ints]]:
    return grid.distance(*leg), grid.what_if(*leg)


def _under_gravity(grid: Grid, leg: Leg) -> tuple[Ints, tuple[Ints, Ints, Ints]]:
    """Like ``_on_foot``, but the way from the end stands in for that to it, and walls are fixed."""
    start, end, through = leg
    player = grid.player.with_every_key()
    moves = player.route([leg], grid.count(end) > 0)
    near, far = player.distances(start, through, end), player.distances(end, through, start)
    return moves, (near, far, moves[:, None, None])


def _symlog(moves: Ints, clip: bool) -> Floats:
    size = np.log1p(compress(abs(moves), DISTANCE_KNEE, clip))
    squashed: Floats = np.copysign(size, moves, dtype=np.float32) / 2
    return squashed
