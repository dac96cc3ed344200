"""The goal that every game has: the player can reach each item."""

from collections.abc import Sequence
from typing import Self

import attrs

from rlkernel_pcgrl.arrays import Flags
from rlkernel_pcgrl.grid import Grid
from rlkernel_pcgrl.grid.player import TileSet
from rlkernel_pcgrl.rules.reachability import Reach, Traps, Unreachable
from rlkernel_pcgrl.rules.statistics import Route, Statistic
from rlkernel_pcgrl.rules.tiles import Legend

PLAYERS = ("player", "hero", "start")


def origin(
    legend: Legend, statistics: Sequence[Statistic], ways: Sequence[Route]
) -> TileSet | None:
    """Return the tiles at which the player starts, if any goal says."""
    starts = [way.waypoints[0] for way in ways]
    starts += [each.start for each in statistics if isinstance(each, Unreachable | Reach | Traps)]
    return legend.indices(starts[0]) if starts else None


def player_start(legend: Legend, statistics: Sequence[Statistic], ways: Sequence[Route]) -> TileSet:
    """Return ``origin``, or else a tile with a player's name, or else none."""
    named = tuple(tile for tile in map(legend.find, PLAYERS) if tile is not None)
    return origin(legend, statistics, ways) or named[:1]


@attrs.frozen
class Stranding:
    """Finds the stranded items: those that the player should be able to reach, and cannot."""

    start: TileSet
    through: TileSet
    items: TileSet

    @classmethod
    def of(
        cls, legend: Legend, statistics: Sequence[Statistic], ways: Sequence[Route], items: TileSet
    ) -> Self | None:
        """Return ``None`` for a game with no player, or with no item left to check."""
        if not (start := player_start(legend, statistics, ways)):
            return None
        through = set(legend.passable)
        exempt = {*start, *(index for index, tile in enumerate(legend.tiles) if tile.out_of_reach)}
        for way in ways:
            if legend.indices(way.waypoints[0]) == start:
                # A playable level has this way, so its waypoints are in reach.
                for _, end, crossed in way.legs(legend):
                    exempt.update(end)
                    through.update(crossed)
        for each in statistics:
            if isinstance(each, Unreachable) and legend.indices(each.start) == start:
                exempt.update(legend.indices(each.tiles))
        checked = tuple(item for item in items if item not in exempt)
        return cls(start, tuple(sorted(through)), checked) if checked else None

    def cells(self, grid: Grid, tiles: TileSet | None = None) -> Flags:
        """Return the ``(B, height, width)`` cells out of reach that hold items, or ``tiles``."""
        tiles = tiles or self.items
        if grid.is_plain:
            lost = grid.holds(tiles) & (grid.distances(grid.holds(self.start), self.through) < 0)
        else:
            lost = grid.player.out_of_reach(self.start, self.through, tiles)
        stranded: Flags = lost & (grid.count(self.start) > 0)[:, None, None]
        return stranded
