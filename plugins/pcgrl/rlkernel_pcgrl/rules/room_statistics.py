"""Statistics of the graph of rooms. They take every door as open."""

from collections.abc import Sequence
from typing import ClassVar

import attrs
import numpy as np

from rlkernel_pcgrl.arrays import Flags, Ints
from rlkernel_pcgrl.grid import Grid
from rlkernel_pcgrl.grid.rooms import RoomGraph
from rlkernel_pcgrl.rules.statistics import NO_VALUE, UNBOUNDED, Statistic, spelled
from rlkernel_pcgrl.rules.tiles import Legend, Names


def room_graph(legend: Legend, grid: Grid) -> RoomGraph:
    """Return the rooms of levels. Walls and doors bound them, and other obstacles stand in them."""
    return grid.rooms(legend.passable, (legend.wall, *legend.locks))


class RoomStatistic(Statistic):
    """A statistic that is read from the graph of rooms."""


@attrs.frozen
class Rooms(RoomStatistic):
    """The number of rooms, or of those that hold one of ``tiles``."""

    weight: ClassVar = 3
    tiles: Names | None = None

    def measure(self, legend: Legend, grid: Grid) -> Ints:
        graph = room_graph(legend, grid)
        return graph.count(grid.holds(legend.indices(self.tiles)))

    def landmarks(self) -> Sequence[Names]:
        return [self.tiles] if self.tiles else []


@attrs.frozen
class Loops(RoomStatistic):
    """The number of independent cycles in the graph of rooms."""

    weight: ClassVar = 3

    def measure(self, legend: Legend, grid: Grid) -> Ints:
        return room_graph(legend, grid).cycle_rank(grid.regions(legend.passable))


@attrs.frozen
class _OfRoom(RoomStatistic):
    """A measure of the rooms that hold ``tiles``. A level must have one, and none in a passage."""

    partial: ClassVar = True
    tiles: Names

    def landmarks(self) -> Sequence[Names]:
        return [self.tiles]

    def fault(self, name: str) -> str:
        return f"{name} needs {spelled(self.tiles)} in a room, and none in a passage"


@attrs.frozen
class RoomArea(_OfRoom):
    """The number of passable cells in the smallest room that holds one of ``tiles``."""

    weight: ClassVar = 0.3

    def measure(self, legend: Legend, grid: Grid) -> Ints:
        graph, cells = room_graph(legend, grid), grid.holds(legend.indices(self.tiles))
        areas = graph.spread(graph.areas).min((1, 2), where=cells, initial=UNBOUNDED)
        return np.where(_all_in_rooms(cells, graph), areas, NO_VALUE)


@attrs.frozen
class RoomExits(_OfRoom):
    """The most doorways of any room that holds one of ``tiles``. A dead end has 1."""

    weight: ClassVar = 3

    def measure(self, legend: Legend, grid: Grid) -> Ints:
        graph, cells = room_graph(legend, grid), grid.holds(legend.indices(self.tiles))
        exits = graph.spread(graph.exits).max((1, 2), where=cells, initial=0)
        return np.where(_all_in_rooms(cells, graph), exits, NO_VALUE)


@attrs.frozen
class InRoom(RoomStatistic):
    """The number of cells with one of ``tiles`` that share a room with one of ``with_``."""

    weight: ClassVar = 3
    partial: ClassVar = True
    tiles: Names
    with_: Names = attrs.field(kw_only=True)

    def measure(self, legend: Legend, grid: Grid) -> Ints:
        graph = room_graph(legend, grid)
        guests, hosts = (grid.holds(legend.indices(names)) for names in self.landmarks())
        shared = guests & (graph.spread(graph.tally(hosts)) > hosts)
        return np.where(_all_in_rooms(hosts, graph), shared.sum((1, 2)), NO_VALUE)

    def landmarks(self) -> Sequence[Names]:
        return [self.tiles, self.with_]

    def fault(self, name: str) -> str:
        return f"{name} needs {spelled(self.with_)} in a room, and none in a passage"


@attrs.frozen
class RoomsBetween(RoomStatistic):
    """The fewest doorways on a way from a ``start`` to an ``end`` tile, whatever is locked."""

    weight: ClassVar = 3
    partial: ClassVar = True
    start: Names
    end: Names

    def measure(self, legend: Legend, grid: Grid) -> Ints:
        graph = room_graph(legend, grid)
        start, end = (graph.beside(grid.holds(legend.indices(n))) for n in self.landmarks())
        depths = graph.depths(start)
        fewest = depths.min((1, 2), where=end & (depths >= 0), initial=UNBOUNDED)
        return np.where(fewest < UNBOUNDED, fewest, NO_VALUE)

    def landmarks(self) -> Sequence[Names]:
        return [self.start, self.end]

    def fault(self, name: str) -> str:
        return f"there is no way from {spelled(self.start)} to {spelled(self.end)}"


def _all_in_rooms(cells: Flags, graph: RoomGraph) -> Flags:
    inside: Flags = cells.any((1, 2)) & ~(cells & (graph.room == 0)).any((1, 2))
    return inside
