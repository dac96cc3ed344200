"""What a policy is shown of each cell about locks, routes and the game's own movement."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from rlkernel_pcgrl.arrays import Flags, Floats, Ints
from rlkernel_pcgrl.grid import Grid
from rlkernel_pcgrl.grid.player import TileSet
from rlkernel_pcgrl.rules.game import Game, Stats
from rlkernel_pcgrl.rules.reachability import Detour, Traps


def open_distances(game: Game, grid: Grid, start: TileSet, shut: TileSet = ()) -> Ints:
    """Return ``(B, height, width)`` moves from ``start`` with only ``shut`` locked, or -1."""
    through = tuple(tile for tile in game.legend.passable if tile not in shut)
    if game.movement.gravity:
        return grid.player.with_every_key().distances(start, through, game.items)
    return grid.distances(grid.holds(start), through)


def stacked(planes: Sequence[ArrayLike]) -> Floats:
    """Return ``(B, planes, height, width)``. Those after the first may be mere numbers."""
    count, *shape = np.shape(planes[0])
    out = np.empty((count, len(planes), *shape), np.float32)
    for channel, plane in enumerate(planes):
        out[:, channel] = plane
    return out


def squashed(moves: ArrayLike) -> Floats:
    """Scale a signed number of moves so that no size of level saturates it."""
    signed = np.asarray(moves, np.float32)
    scaled: Floats = np.copysign(np.log(1 + abs(signed)), signed) / 2  # log1p is not vectorised.
    return scaled


def movement_planes(grid: Grid, stats: Stats) -> Iterator[Flags | Floats]:
    """Yield ``(B, height, width)`` planes of about -2 to 2, the same number for every level."""
    game, legend = stats.game, stats.game.legend
    if (start := game.origin) is None:
        return
    near = open_distances(game, grid, start)
    yield near >= 0
    if legend.locks:
        yield grid.player.distances(start, legend.passable, game.items) >= 0
    for door in legend.locks:
        yield (near >= 0) & (open_distances(game, grid, start, (door,)) < 0)  # It is behind it.
    if game.movement.gravity:
        yield grid.player.standing(legend.passable)
        yield grid.player.leads_to(start, legend.passable)
    yield from (each.cells(legend, grid) for each in game.statistics if isinstance(each, Traps))
    if game.main_route:
        yield from _route_planes(grid, stats, near)


def _route_planes(grid: Grid, stats: Stats, near: Ints) -> Iterator[Flags | Floats]:
    """Yield where each cell lies from the main route, and which cells that route cannot avoid."""
    game, legend = stats.game, stats.game.legend
    assert game.main_route
    legs = list(game.main_route.legs(legend))
    end = legs[-1][1]
    direct, played = np.zeros((2, *near.shape), bool)
    for trail, player in ((direct, grid.player.with_every_key()), (played, grid.player)):
        for row, cells in enumerate(player.paths(legs) if trail is direct or legend.locks else ()):
            trail[row].put(cells, True)
    aside = grid.distances(direct | played, legend.passable)
    yield direct
    yield squashed(aside)
    if legend.locks:
        yield played
    length = np.where(grid.holds(end), near, 0).max((1, 2), keepdims=True)
    yield np.clip(near / np.maximum(length, 1), 0, 2).astype(np.float32)
    if game.movement.gravity:
        yield grid.player.leads_to(end, legend.passable)
    else:
        # A cell that cuts its region, on the way, is a chokepoint unless it only cuts off a branch.
        yield (direct | played) & (grid.connectivity(legend.passable)[1] > 0)
    for row, goal in enumerate(game.goals):
        if isinstance(goal.of, Detour):
            low, high = stats.bounds[:, row, :, None, None]
            yield (low <= 2 * aside) & (2 * aside <= high)


def shortfall(game: Game, grid: Grid) -> Ints:
    """Return the ``(B,)`` steps, through walls, from the reachable cells to the end."""
    assert game.main_route
    start, *_, end = map(game.legend.indices, game.main_route.waypoints)
    reached = open_distances(game, grid, start) >= 0
    away = grid.distances(reached, range(len(game.legend)))
    farthest = sum(reached.shape[1:])
    nearest: Ints = np.where(grid.holds(end) & (away >= 0), away, farthest).min((1, 2))
    return nearest
