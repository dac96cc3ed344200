"""Features for games with locks, gravity, or goals about where a player can go.

Other games have none of them, so their policies keep their inputs.
"""

import itertools

from numpy.typing import ArrayLike

from rlkernel_pcgrl.grid import Grid
from rlkernel_pcgrl.grid.player import Leg
from rlkernel_pcgrl.rules import planes
from rlkernel_pcgrl.rules.game import Game, Stats
from rlkernel_pcgrl.rules.reachability import Detour, Gates, Reach, Traps, Unreachable
from rlkernel_pcgrl.rules.statistics import Route


def inputs(grid: Grid, stats: Stats) -> list[ArrayLike]:
    """Return ``(B, height, width)`` feature planes."""
    game = stats.game
    kinds = Gates | Detour | Unreachable | Reach | Traps
    if grid.is_plain and not any(isinstance(each, kinds) for each in game.statistics):
        return []
    found: list[ArrayLike] = [*planes.movement_planes(grid, stats)]
    for gates in _gates(game) if not game.movement.gravity else ():
        # A door belongs where it parts the start from the end, and not from its own key.
        ((start, end, through),) = gates.way.legs(game.legend)
        for target in [end, *((key,) for key in _keys(game, [gates]))]:
            found.append(grid.what_if(start, target, through)[2] < 0)
    return found


def legs_by_the_keys(game: Game, route: Route) -> list[Leg]:
    """Return a route's legs as a player must walk them: by the key of each door that gates it.

    Keys are taken in the order in which the goals name their doors, before the route's last leg.
    A door is shut until then.
    """
    legs = list(route.legs(game.legend))
    stops = [legs[0][0], *(end for _, end, _ in legs)]
    gating = [
        each
        for each in _gates(game)
        if [*map(game.legend.indices, each.between)] == [stops[0], stops[-1]]
    ]
    keys = _keys(game, gating)
    detours = [(key,) for key in keys if (key,) not in stops]
    start, end, through = legs.pop()
    legs += [(*ends, through) for ends in itertools.pairwise([start, *detours, end])]
    walked, locked = [], set(keys)
    for start, end, through in legs:
        locked -= set(start)
        is_open = (tile for tile in through if game.legend.locks.get(tile) not in locked)
        walked.append((start, end, tuple(is_open)))
    return walked


def _gates(game: Game) -> list[Gates]:
    return [each for each in game.statistics if isinstance(each, Gates)]


def _keys(game: Game, gates: list[Gates]) -> list[int]:
    doors = [door for each in gates for door in game.legend.indices(each.tiles)]
    return list(
        dict.fromkeys(game.legend.locks[door] for door in doors if door in game.legend.locks)
    )
