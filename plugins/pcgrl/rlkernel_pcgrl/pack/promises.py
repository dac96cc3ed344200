"""Which goals hold for every way to fill a layout, and which rooms that leaves for each cell.

Every room that fits a cell has one region which joins its doorways, and all of its sites lie in
that region. Items can be walked over, and doors stand in the same cells whatever the rooms. So all
fillings of a layout have one graph of regions and doors, with the same items in each region.

A statistic that reads only that graph is *fixed*: one filling gives its value for all. So are the
checks that items are in reach and that no order of spending keys strands the player. Some other
statistics are *bounded*: their goal holds once the rooms that could break it are left out.
"""

import itertools
from collections.abc import Collection

import numpy as np

from rlkernel_pcgrl.arrays import Flags
from rlkernel_pcgrl.dungeon.layout import Layout
from rlkernel_pcgrl.dungeon.library import Library
from rlkernel_pcgrl.grid import Grid
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.reachability import Gates, Unreachable
from rlkernel_pcgrl.rules.room_statistics import (
    InRoom,
    Loops,
    RoomArea,
    RoomExits,
    Rooms,
    RoomsBetween,
)
from rlkernel_pcgrl.rules.statistics import UNBOUNDED, Count, Nearest, Regions, Route, Statistic
from rlkernel_pcgrl.rules.tiles import Names

_OF_THE_GRAPH = (Count, InRoom, Loops, RoomExits, Rooms, RoomsBetween, Unreachable)


class Promises:
    """What can be promised of a game's floors of ``area`` cells, made of a library's rooms."""

    def __init__(self, library: Library, area: int) -> None:
        self._library, self._game, self._legend = library, library.game, library.game.legend
        self._terrain = {*np.unique(library.opened).tolist(), *np.unique(library.rock).tolist()}
        self._is_open = np.isin(library.opened, self._legend.passable)
        self._ranges = self._game.bounds_at(area)[..., 0].T.tolist()
        rooms = Grid(library.opened.reshape(-1, *library.shape), len(self._legend))
        self._regions = rooms.regions(self._legend.passable).reshape(library.fits.shape)
        self.fixed = [goal.statistic for goal in self._game.goals if self._is_fixed(goal.of)]
        """The statistics that all fillings of a layout share."""

    def obstacle(self, steered: Collection[str]) -> str | None:
        """Say why some filling of a verified layout might miss a goal or a target, if one might."""
        game, legend = self._game, self._legend
        if (type(game).measure, type(game).details) != (Game.measure, Game.details):
            return "the game measures levels with code of its own"
        if blocking := [item for item in self._library.items if item not in legend.passable]:
            return f"a {legend.names[blocking[0]]} could block the way through a room"
        start = game.stranding.start if game.stranding else ()
        if drawn := self._terrain & {*legend.locks, *legend.locks.values(), *start}:
            return f"the {legend.names[min(drawn)]} is drawn in the rooms, and is not an item"
        for goal, (_, high) in zip(game.goals, self._ranges, strict=True):
            is_bounded = goal.statistic not in steered and self._is_bounded(goal.of, high)
            if goal.relative or not (goal.statistic in self.fixed or is_bounded):
                return f"{goal.statistic} depends on which rooms are chosen"
        return None

    def allowed(self, layout: Layout) -> Flags:
        """Return the ``(cells, R)`` rooms that fit each cell, and that break no bounded goal."""
        doorways = layout.doorways
        needs = zip(doorways, layout.items.sum(1), strict=True)
        allowed = np.array([self._library.odds(*each) > 0 for each in needs])
        for goal, (low, high) in zip(self._game.goals, self._ranges, strict=True):
            match goal.of:
                case Regions() if goal.statistic not in self.fixed:
                    allowed &= self._regions[:, doorways].T == 1
                case RoomArea(tiles):
                    areas = self._is_open[:, doorways].sum((2, 3)).T
                    allowed &= ((low <= areas) & (areas <= high)) | ~self._hold(tiles, layout)
                case Nearest() | Route():
                    allowed &= self._fewest_moves(goal.of, layout) >= low
        return allowed

    def _is_fixed(self, statistic: Statistic | None) -> bool:
        # By exact type, since a subclass may measure anything.
        if statistic is None or self._terrain & self._named(statistic):
            return False
        if type(statistic) is Gates or type(statistic) is Regions:
            # Items may touch each other, or fill a corridor, in one filling and not in the next.
            return set(self._legend.indices(statistic.tiles)) <= set(self._library.doors)
        return type(statistic) in _OF_THE_GRAPH

    def _is_bounded(self, statistic: Statistic | None, high: int) -> bool:
        if type(statistic) is Regions:
            return set(self._legend.indices(statistic.tiles)) == set(self._legend.passable)
        if statistic is None or not self._named(statistic) <= set(self._library.items):
            return False
        if type(statistic) is Nearest or type(statistic) is Route:
            return statistic.through is None and high >= UNBOUNDED
        return type(statistic) is RoomArea

    def _named(self, statistic: Statistic) -> set[int]:
        return {tile for names in statistic.landmarks() for tile in self._legend.indices(names)}

    def _hold(self, tiles: Names, layout: Layout) -> Flags:
        """Return which cells hold one of these items, as ``(cells, 1)``."""
        kinds = np.isin(self._library.items, self._legend.indices(tiles))
        holds: Flags = layout.items @ kinds[:, None] > 0
        return holds

    def _fewest_moves(self, statistic: Nearest | Route, layout: Layout) -> int:
        """Bound a way from below: all doors are open, and so is any cell that some room opens."""
        join, doorways = layout.lattice.join, layout.doorways
        is_open = self._is_open.max(0)[doorways] & layout.rooms[:, None, None]
        grid, sites = Grid(join(is_open.astype(np.int8))[None], 2), self._library.sites.max(0)
        stops = [
            join((sites[doorways] & self._hold(names, layout)[..., None]).astype(np.int8))[None] > 0
            for names in statistic.landmarks()
        ]
        moves = 0
        for start, end in itertools.pairwise(stops):
            distances = grid.distances(start, (1,))
            moves += int(distances.min(where=end & (distances >= 0), initial=UNBOUNDED))
        return moves
