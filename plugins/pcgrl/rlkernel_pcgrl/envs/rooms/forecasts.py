"""Forecasts of a game's statistics from layouts alone, at a small part of the cost of measuring.

They only guide the choice of an edit. The game measures each level that an edit makes.
"""

import functools
import itertools
from collections.abc import Sequence

import attrs
import numpy as np

from rlkernel_pcgrl.arrays import Flags, Ints
from rlkernel_pcgrl.dungeon.layout import WALL
from rlkernel_pcgrl.dungeon.library import Library
from rlkernel_pcgrl.envs.rooms import graphs
from rlkernel_pcgrl.envs.rooms.drafts import Drafts
from rlkernel_pcgrl.rules.reachability import Detour, Gates
from rlkernel_pcgrl.rules.room_statistics import (
    InRoom,
    Loops,
    RoomArea,
    RoomExits,
    Rooms,
    RoomsBetween,
)
from rlkernel_pcgrl.rules.statistics import Count, Nearest, Regions, Route, Statistic
from rlkernel_pcgrl.rules.tiles import Names


@attrs.frozen(eq=False, slots=False)
class Survey:
    """The facts about ``N`` drafts that their forecasts and the policy's inputs share."""

    drafts: Drafts
    library: Library

    @functools.cached_property
    def forecasts(self) -> Ints:
        """``(goals, N)`` values. One that cannot be forecast is 0 for every draft."""
        goals = self.library.game.goals
        values = np.zeros((len(goals), len(self.drafts)), np.int32)
        for row, goal in enumerate(goals):
            values[row] = _forecast(goal.of, self)
        return values

    @functools.cached_property
    def exits(self) -> Ints:
        return self.drafts.exits

    @functools.cached_property
    def is_open(self) -> Flags:
        is_open: Flags = self.drafts.links != WALL
        return is_open

    @functools.cached_property
    def start(self) -> Flags:
        """``(N, cells)``: the player's room, or else the first."""
        game, rooms = self.library.game, self.drafts.rooms
        tiles = game.origin or (game.stranding.start if game.stranding else ())
        first = (rooms + self._held(tiles)).argmax(1)
        start: Flags = np.arange(rooms.shape[1]) == first[:, None]
        return start

    @functools.cached_property
    def depths(self) -> Ints:
        """``(N, cells)`` doorways from the start, or ``FAR``."""
        return graphs.depths(self.drafts.lattice.ends, self.is_open, self.start)

    @functools.cached_property
    def locked_out(self) -> Ints:
        """``(N,)`` counts of the rooms that some order of using keys leaves out of reach."""
        drafts, items, legend = self.drafts, self.library.items, self.library.game.legend
        if not legend.locks or not {*legend.locks.values()} <= {*items}:
            return np.zeros(len(drafts), np.int64)
        locks = np.zeros((len(legend), 2), np.int64)
        for door, key in legend.locks.items():
            locks[door] = items.index(key), legend.tiles[door].uses_key
        lost = graphs.locked_out(drafts.lattice.ends, drafts.links, self.start, drafts.items, locks)
        counts: Ints = (lost & drafts.rooms).sum(1)
        return counts

    @functools.cached_property
    def terrain(self) -> Ints:
        """``(N, tiles)`` counts in the drafts' rooms, with their doorways closed."""
        counts: Ints = self.of_drawings(self.library.tile_counts).sum(1)
        return counts

    def misplaced(self, most: Ints) -> Ints:
        """Count the items in rooms with too many exits, given ``(goals, N)`` upper bounds.

        ``RoomExits`` is a maximum, so it shows no gain until the last of them has been moved.
        """
        counts = np.zeros(len(self.drafts), np.int64)
        for goal, high in zip(self.library.game.goals, most, strict=True):
            if isinstance(goal.of, RoomExits):
                counts += self.held(goal.of.tiles).sum(1, where=self.exits > high[:, None])
        return counts

    def of_drawings(self, values: Ints) -> Ints:
        """Look up ``(R, ...)`` values as ``(N, cells, ...)``. An undrawn room gets the mean."""
        mean = np.rint(self.library.frequencies @ values).astype(values.dtype)
        table = np.concatenate([values, [0 * mean, mean]])
        found: Ints = table[np.where(self.drafts.rooms, self.drafts.drawings, len(values))]
        return found

    def tiles(self, names: Names | None) -> tuple[int, ...]:
        return self.library.game.legend.indices(names)

    def held(self, names: Names) -> Ints:
        """Return the ``(N, cells)`` counts of the items with these names."""
        return self._held(self.tiles(names))

    def _held(self, tiles: Sequence[int]) -> Ints:
        counts = np.zeros(self.drafts.rooms.shape, np.int64)
        for kind, item in enumerate(self.library.items):
            if item in tiles:
                counts += self.drafts.items[..., kind]
        return counts

    def doors(self, names: Names | None) -> Flags:
        """Return which ``(N, edges)`` have a door with one of these names."""
        found = np.zeros(self.drafts.links.shape, bool)
        for door in {*self.tiles(names)} & {*self.library.doors}:
            found |= self.drafts.links == door
        return found

    def between(self, start: Names, end: Names, is_open: Flags | None = None) -> Ints:
        """Return the ``(N,)`` fewest doorways between two items, or ``FAR``."""
        is_open = self.is_open if is_open is None else is_open
        depths = graphs.depths(self.drafts.lattice.ends, is_open, self.held(start) > 0)
        fewest: Ints = depths.min(1, where=self.held(end) > 0, initial=graphs.FAR)
        return fewest

    def moves(self, waypoints: Sequence[Names]) -> Ints:
        """Estimate the moves through items in order, at a room's mean side for each doorway."""
        doorways = np.sum([self.between(*leg) for leg in itertools.pairwise(waypoints)], axis=0)
        moves: Ints = doorways % graphs.FAR * sum(self.library.shape) // 2
        return moves


@functools.singledispatch
def _forecast(_statistic: Statistic | None, _survey: Survey) -> Ints | int:
    return 0


@_forecast.register
def _count(statistic: Count, survey: Survey) -> Ints | int:
    tiles, library = survey.tiles(statistic.tiles), survey.library
    widths = library.doorways.thresholds.sum((1, 2))[survey.drafts.lattice.sides[:, 0]]
    counts: Ints = survey.held(statistic.tiles).sum(1) + survey.doors(statistic.tiles) @ widths
    if {*tiles} <= {*library.items, *library.doors}:
        return counts
    rock = np.isin(library.rock, tiles).sum() * (~survey.drafts.rooms).sum(1)
    return np.asarray(counts + rock + survey.terrain[:, tiles].sum(1))


@_forecast.register
def _regions(statistic: Regions, survey: Survey) -> Ints | int:
    if statistic.tiles:
        return np.asarray(
            survey.doors(statistic.tiles).sum(1) + survey.held(statistic.tiles).sum(1)
        )
    return np.asarray(1 + survey.of_drawings(survey.library.pockets).sum(1))


@_forecast.register
def _rooms(statistic: Rooms, survey: Survey) -> Ints | int:
    rooms = survey.held(statistic.tiles) if statistic.tiles else survey.drafts.rooms
    return np.asarray(np.count_nonzero(rooms, axis=1))


@_forecast.register
def _loops(_statistic: Loops, survey: Survey) -> Ints | int:
    return np.asarray(survey.is_open.sum(1) - survey.drafts.rooms.sum(1) + 1)


@_forecast.register
def _room_area(statistic: RoomArea, survey: Survey) -> Ints | int:
    areas = survey.of_drawings(survey.library.tile_counts[:, survey.tiles(None)].sum(1))
    return np.asarray(areas.min(1, where=survey.held(statistic.tiles) > 0, initial=areas.max()))


@_forecast.register
def _room_exits(statistic: RoomExits, survey: Survey) -> Ints | int:
    return np.asarray(survey.exits.max(1, where=survey.held(statistic.tiles) > 0, initial=0))


@_forecast.register
def _in_room(statistic: InRoom, survey: Survey) -> Ints | int:
    is_own = bool({*survey.tiles(statistic.tiles)} & {*survey.tiles(statistic.with_)})
    has_host = survey.held(statistic.with_) > is_own
    return np.asarray(survey.held(statistic.tiles).sum(1, where=has_host))


@_forecast.register
def _rooms_between(statistic: RoomsBetween, survey: Survey) -> Ints | int:
    return survey.between(statistic.start, statistic.end) % graphs.FAR


@_forecast.register
def _gates(statistic: Gates, survey: Survey) -> Ints | int:
    start, end = statistic.between
    ways = [survey.between(start, end, survey.is_open & ~survey.doors(t)) for t in statistic.tiles]
    return np.asarray(np.equal(ways, graphs.FAR).sum(0))


@_forecast.register
def _route(statistic: Route, survey: Survey) -> Ints | int:
    return survey.moves(statistic.waypoints)


@_forecast.register
def _nearest(statistic: Nearest, survey: Survey) -> Ints | int:
    return survey.moves([statistic.start, statistic.end])


@_forecast.register
def _detour(statistic: Detour, survey: Survey) -> Ints | int:
    start, end = statistic.between
    ends, stops = survey.drafts.lattice.ends, survey.held(statistic.tiles) > 0
    near, far = (graphs.depths(ends, survey.is_open, survey.held(e) > 0) for e in (start, end))
    extra = (near + far).min(1, where=stops, initial=graphs.FAR) - (near + far).min(1)
    return np.asarray(extra * stops.any(1) * sum(survey.library.shape) // 2)
