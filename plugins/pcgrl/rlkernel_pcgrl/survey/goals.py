"""Proposing goals that the examples meet, with room for new maps to differ from them."""

import math
from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from rlkernel_pcgrl.arrays import Ints, Levels
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.reachability import Gates, Reach, Traps
from rlkernel_pcgrl.rules.statistics import Count, Regions, Route, Statistic
from rlkernel_pcgrl.survey.draft import Entry, Keys
from rlkernel_pcgrl.survey.items import Kind, Role

_SLACK = 0.25
"""A range reaches this share beyond the examples' values."""
_REACH = 0.9
"""A new map's player gets to this share of what the examples' does, so little is walled off."""


def whole_levels(game: Game) -> Sequence[Levels]:
    """Return the examples that can be played alone. Many levels of a world have no start."""
    levels = game.example_levels
    for tile in map(game.legend.find, ["player", "exit"]):
        levels = [level for level in levels if (level == tile).any()] or levels
    return levels


def excuse_stranded(game: Game, kinds: Sequence[Kind]) -> list[Kind]:
    """Let figures and fixtures be out of reach if they are in an example. Loot never may be."""
    stranded = set()
    for level in whole_levels(game):
        if game.stranding:
            stranded |= set(level[game.stranding.cells(game.grid(level[None]))[0]].tolist())
    lost = {game.legend.names[tile] for tile in stranded}
    return [
        attrs.evolve(kind, out_of_reach=kind.role == Role.OTHER and kind.name in lost)
        for kind in kinds
    ]


def propose(game: Game, kinds: Sequence[Kind]) -> list[Entry]:
    goals = [_count(game, kind) for kind in kinds]
    if game.legend.find("player") is None:
        most = _measure(game, Regions()).max()
        keys = {"regions": "passable", "want": _range(1, math.floor(most * (1 + _SLACK)))}
        return [*goals, Entry("regions", keys, "The separate areas that can be walked in.")]
    least = math.floor(_measure(game, Reach("player")).min() * _REACH)
    comment = "The percentage of the ground that the player can get to."
    reach = Entry("reach", {"reach": "player", "want": f"{least}.."}, comment)
    return [*goals, reach, *_route(game, kinds)]


def _measure(game: Game, statistic: Statistic, levels: Sequence[Levels] = ()) -> Ints:
    grids = [game.grid(level[None]) for level in levels or whole_levels(game)]
    return np.concatenate([statistic.measure(game.legend, grid) for grid in grids])


def _count(game: Game, kind: Kind) -> Entry:
    is_door = kind.role == Role.DOOR  # A wide door is one region of several cells.
    statistic = Regions(kind.name) if is_door else Count(kind.name)
    low = int(_measure(game, statistic).min())
    high = int(_measure(game, statistic, game.example_levels).max())
    if kind.role > Role.DOOR:
        low, high = math.ceil(low * (1 - _SLACK)), math.floor(high * (1 + _SLACK))
    keys = {"regions" if is_door else "count": kind.name, "want": _range(low, high)}
    return Entry(f"{kind.name}-count", keys)


def _route(game: Game, kinds: Sequence[Kind]) -> Iterator[Entry]:
    """Yield a route to the exit, or else to the farthest loot of which each example has one."""
    lengths = {
        kind: int(_measure(game, Route(["player", kind.name])).min())
        for kind in kinds
        if kind.role in {Role.EXIT, Role.KEY, Role.PICKUP}
    }
    if not (ends := [kind for kind, length in lengths.items() if length > 0]):
        return
    end = max(ends, key=lambda kind: (kind.role == Role.EXIT, lengths[kind]))
    way = ["player", end.name]
    doors = [kind.name for kind in kinds if kind.opened_by]
    if doors and (locks := int(_measure(game, Gates(doors, between=way)).min())) > 0:
        keys: Keys = {"gates": doors, "between": way, "want": f"{locks}.."}
        yield Entry("locks", keys, "The locked doors that the way cannot avoid.")
    if game.movement.gravity and not _measure(game, Traps(*way)).any():
        yield Entry("traps", {"traps": way, "want": "0"}, "The places with no way on.")
    keys = {"route": way, "want": f"{math.ceil(lengths[end] * (1 - 2 * _SLACK))}.."}
    yield Entry("path-length", keys, f"In moves. The examples' shortest is {lengths[end]}.")


def _range(low: int, high: int) -> str:
    return str(low) if low >= high else f"{low}..{high}"
