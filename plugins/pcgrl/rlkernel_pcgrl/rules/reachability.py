"""Statistics of what a player must pass, can reach and cannot leave.

A level that lacks a tile which one of them names has no value, and so meets no goal.
"""

from collections.abc import Sequence
from typing import ClassVar

import attrs
import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Flags, Ints
from rlkernel_pcgrl.grid import Grid
from rlkernel_pcgrl.rules.statistics import NO_VALUE, Route, Statistic, spelled
from rlkernel_pcgrl.rules.tiles import Legend, Names


def _two_ends(between: Sequence[Names]) -> Sequence[Names]:
    if isinstance(between, str) or len(between) != 2:
        raise rlkernel.InputError("between takes a start and an end, as in [player, exit]")
    return between


def _each(names: Names) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _holds(names: Names, legend: Legend, grid: Grid) -> Flags:
    return grid.count(legend.indices(names)) > 0


@attrs.frozen
class Gates(Statistic):
    """How many of these kinds of tile the way from a start to an end cannot avoid."""

    weight: ClassVar = 5
    partial: ClassVar = True
    tiles: Sequence[str] = attrs.field(converter=_each)
    between: Sequence[Names] = attrs.field(kw_only=True, converter=_two_ends)

    @property
    def way(self) -> Route:
        return Route(self.between)

    def measure(self, legend: Legend, grid: Grid) -> Ints:
        measurable = self.way.measure(legend, grid) > NO_VALUE
        for name in self.tiles:
            measurable &= _holds(name, legend, grid)
        ((start, end, through),) = self.way.legs(legend)
        unavoidable = np.zeros(len(measurable), np.int32)
        for gate in set(legend.indices(self.tiles)):
            others = tuple(tile for tile in through if tile != gate)
            unavoidable += grid.player.route([(start, end, others)], measurable) < 0
        return np.where(measurable, unavoidable, NO_VALUE)

    def landmarks(self) -> Sequence[Names]:
        return [*self.between, *self.tiles]

    def limits(self, legend: Legend, sketch: Grid) -> tuple[int, int]:
        return 0, len(self.tiles)

    def fault(self, name: str) -> str:
        start, end = map(spelled, self.between)
        return f"{name} needs {' and '.join(self.tiles)}, and a way from one {start} to one {end}"


@attrs.frozen
class Detour(Statistic):
    """The fewest extra moves that visiting one of ``tiles`` adds to the way between two others."""

    partial: ClassVar = True
    tiles: Names
    between: Sequence[Names] = attrs.field(kw_only=True, converter=_two_ends)

    @property
    def way(self) -> Route:
        return Route(self.between)

    def measure(self, legend: Legend, grid: Grid) -> Ints:
        direct = self.way.measure(legend, grid)
        ((start, end, through),) = self.way.legs(legend)
        stop = legend.indices(self.tiles)
        legs = [(start, stop, through), (stop, end, through + stop)]
        longer = grid.player.route(legs, direct > NO_VALUE)
        return np.where(longer < 0, NO_VALUE, np.maximum(longer - direct, 0))

    def landmarks(self) -> Sequence[Names]:
        return [*self.between, self.tiles]

    def fault(self, name: str) -> str:
        start, end = map(spelled, self.between)
        return f"there is no way from one {start} by {spelled(self.tiles)} to one {end}"


@attrs.frozen
class Jumps(Route):
    """The fewest jumps with which ``waypoints`` can be visited in order."""

    weight: ClassVar = 2

    def measure(self, legend: Legend, grid: Grid) -> Ints:
        legs = list(self.legs(legend))
        return grid.player.route(legs, self.complete(legend, grid), count_jumps=True)

    def limits(self, legend: Legend, sketch: Grid) -> tuple[int, int]:
        return 0, sketch.levels.size * len(self.waypoints) * len(sketch.player.physics.arcs)


@attrs.frozen
class Unreachable(Statistic):
    """The number of cells with one of ``tiles`` that a player cannot reach from ``start`` alive."""

    weight: ClassVar = 3
    partial: ClassVar = True
    tiles: Names
    start: Names = attrs.field(kw_only=True)

    def measure(self, legend: Legend, grid: Grid) -> Ints:
        start, tiles = map(legend.indices, self.landmarks())
        lost = grid.player.out_of_reach(start, legend.passable, tiles).sum((1, 2))
        present = _holds(self.start, legend, grid) & _holds(self.tiles, legend, grid)
        return np.where(present, lost, NO_VALUE)

    def landmarks(self) -> Sequence[Names]:
        return [self.start, self.tiles]

    def fault(self, name: str) -> str:
        return f"{name} needs {spelled(self.start)} and {spelled(self.tiles)}"


@attrs.frozen
class Reach(Statistic):
    """The percentage of all places to stand that a player at ``start`` can reach."""

    weight: ClassVar = 0.5
    partial: ClassVar = True
    start: Names

    def measure(self, legend: Legend, grid: Grid) -> Ints:
        places = grid.player.standing(legend.passable)
        reached = places & (grid.player.distances(legend.indices(self.start), legend.passable) >= 0)
        percent = 100 * reached.sum((1, 2)) // np.maximum(places.sum((1, 2)), 1)
        return np.where(_holds(self.start, legend, grid), percent, NO_VALUE)

    def landmarks(self) -> Sequence[Names]:
        return [self.start]

    def limits(self, legend: Legend, sketch: Grid) -> tuple[int, int]:
        return 0, 100

    def fault(self, name: str) -> str:
        return f"{name} needs {spelled(self.start)}"


@attrs.frozen
class Traps(Statistic):
    """The number of places to stand that can be reached from ``start``, but not left for ``end``.

    With no ``end``, they are those with no way back to ``start``.
    """

    weight: ClassVar = 0.5
    partial: ClassVar = True
    start: Names
    end: Names | None = None

    def cells(self, legend: Legend, grid: Grid) -> Flags:
        start, end = map(legend.indices, self.landmarks())
        return grid.player.traps(start, end, legend.passable)

    def measure(self, legend: Legend, grid: Grid) -> Ints:
        present = np.all([_holds(names, legend, grid) for names in self.landmarks()], axis=0)
        if self.end:  # With no way there at all, every place would count.
            start, end = map(legend.indices, self.landmarks())
            present = grid.player.route([(start, end, legend.passable + start)], present) >= 0
        return np.where(present, self.cells(legend, grid).sum((1, 2)), NO_VALUE)

    def landmarks(self) -> Sequence[Names]:
        return [self.start, self.end or self.start]

    def fault(self, name: str) -> str:
        way = f", and a way to {spelled(self.end)}" if self.end else ""
        return f"{name} needs {spelled(self.start)}{way}"
