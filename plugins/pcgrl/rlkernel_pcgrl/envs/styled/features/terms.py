"""A cheap model of how each statistic depends on where the items are.

A statistic has terms. Each has some tiles, and a map of what one of them is worth in each cell.
Counts and distances are exact. Routes, gates and detours are estimates, since keys change them.
"""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rlkernel_pcgrl.envs.styled.features.survey import Survey
from rlkernel_pcgrl.grid.player import TileSet
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.reachability import Detour, Gates, Jumps, Unreachable
from rlkernel_pcgrl.rules.room_statistics import InRoom, RoomArea, RoomExits, RoomsBetween
from rlkernel_pcgrl.rules.statistics import Count, Nearest, Route, Statistic
from rlkernel_pcgrl.rules.tiles import Legend


class Term(NamedTuple):
    tiles: TileSet
    worth: Callable[[Survey], ArrayLike]
    """Returns the ``(B, height, width)`` map."""
    is_minimum: bool = False
    """The statistic is the least that one of the tiles is worth, and not their sum."""


@functools.singledispatch
def of(statistic: Statistic | None, legend: Legend) -> Iterator[Term]:
    """Yield a statistic's terms. One that has none is forecast not to change."""
    yield from ()


@of.register
def _count(statistic: Count, legend: Legend) -> Iterator[Term]:
    yield Term(legend.indices(statistic.tiles), lambda _: 1)


@of.register
def _nearest(statistic: Nearest, legend: Legend) -> Iterator[Term]:
    start, end = map(legend.indices, statistic.landmarks())
    yield Term(start, lambda survey: survey.distances(end), is_minimum=True)
    yield Term(end, lambda survey: survey.distances(start), is_minimum=True)


@of.register
def _route(statistic: Route, legend: Legend) -> Iterator[Term]:
    if isinstance(statistic, Jumps):
        return
    stops = tuple(map(legend.indices, statistic.waypoints))
    for start, end, _through in statistic.legs(legend):
        yield Term(start, functools.partial(Survey.onward, start=start, end=end))
        yield Term(end, functools.partial(Survey.distances, start=start))
    for key in dict.fromkeys(legend.locks.values()):
        if (key,) not in stops:
            yield Term((key,), functools.partial(Survey.aside, waypoints=stops, but_key=key))


@of.register
def _gates(statistic: Gates, legend: Legend) -> Iterator[Term]:
    start, end = map(legend.indices, statistic.between)
    gates = legend.indices(statistic.tiles)
    yield Term(gates, lambda survey: survey.chokepoints(start, end))
    yield Term(start, lambda survey: sum(survey.behind(gate, end) for gate in gates))
    yield Term(end, lambda survey: sum(survey.behind(gate, start) for gate in gates))


@of.register
def _detour(statistic: Detour, legend: Legend) -> Iterator[Term]:
    ends = tuple(map(legend.indices, statistic.between))
    yield Term(legend.indices(statistic.tiles), lambda survey: survey.aside(ends), is_minimum=True)


@of.register
def _unreachable(statistic: Unreachable, legend: Legend) -> Iterator[Term]:
    yield Term(legend.indices(statistic.tiles), lambda survey: ~survey.reached)


@of.register
def _room_area(statistic: RoomArea, legend: Legend) -> Iterator[Term]:
    tiles = legend.indices(statistic.tiles)
    yield Term(tiles, lambda survey: survey.rooms.spread(survey.rooms.areas), is_minimum=True)


@of.register
def _room_exits(statistic: RoomExits, legend: Legend) -> Iterator[Term]:
    tiles = legend.indices(statistic.tiles)
    yield Term(tiles, lambda survey: survey.rooms.spread(survey.rooms.exits))


@of.register
def _in_room(statistic: InRoom, legend: Legend) -> Iterator[Term]:
    guests, hosts = map(legend.indices, statistic.landmarks())
    yield Term(guests, lambda survey: survey.company(hosts) > 0)
    yield Term(hosts, lambda survey: survey.company(guests))


@of.register
def _rooms_between(statistic: RoomsBetween, legend: Legend) -> Iterator[Term]:
    start, end = map(legend.indices, statistic.landmarks())
    yield Term(start, lambda survey: survey.depths(end), is_minimum=True)
    yield Term(end, lambda survey: survey.depths(start), is_minimum=True)


def lockouts(game: Game) -> Iterator[Term]:
    """Yield the terms of the number of keys that lie behind their own door."""
    if (player := game.origin) is None:
        return
    for door, key in game.legend.locks.items():
        yield Term((key,), functools.partial(Survey.behind, door=door, start=player))
        yield Term(player, functools.partial(Survey.behind, door=door, start=(key,)))
        yield Term((door,), functools.partial(Survey.chokepoints, start=player, end=(key,)))


def doorways(game: Game) -> Iterator[Term]:
    """Yield the terms of how many of each goal's gates have a doorway between its two ends."""

    def usable(survey: Survey, other: TileSet, most: int) -> ArrayLike:
        return np.minimum(survey.doorways(other), most)

    for gates in (each for each in game.statistics if isinstance(each, Gates)):
        for own, other in itertools.permutations(map(game.legend.indices, gates.between)):
            yield Term(own, functools.partial(usable, other=other, most=len(gates.tiles)))
