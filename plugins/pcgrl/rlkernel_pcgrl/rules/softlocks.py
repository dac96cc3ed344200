"""The rule of keys that are used up: no order of spending them leaves anything out of reach."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import attrs
import numpy as np

from rlkernel_pcgrl.arrays import Flags
from rlkernel_pcgrl.grid import Grid
from rlkernel_pcgrl.grid.doors import DoorGraph, TooManyStatesError
from rlkernel_pcgrl.grid.player import TileSet
from rlkernel_pcgrl.rules.items import neighbours
from rlkernel_pcgrl.rules.statistics import Route, Statistic
from rlkernel_pcgrl.rules.stranding import player_start
from rlkernel_pcgrl.rules.tiles import Legend

UNDECIDED = "its keys can be spent in too many ways to check; it needs fewer keys or doors"


class _Softlock(NamedTuple):
    doors: list[int]
    """The first cell of each door that the player opens, in order."""
    lost: list[int]
    """The cells that are then out of reach."""


@attrs.frozen
class Softlocks:
    """Finds an order of opening doors that leaves the player with too few keys.

    What would be out of reach even if keys were kept is no softlock: it is a stranded item.
    """

    legend: Legend
    start: TileSet
    needs: dict[TileSet, set[int]]
    """For each set of tiles that may be crossed, the tiles that must be reached across them."""

    @classmethod
    def of(
        cls, legend: Legend, statistics: Sequence[Statistic], ways: Sequence[Route], items: TileSet
    ) -> Self:
        start = player_start(legend, statistics, ways)
        needs: dict[TileSet, set[int]] = {}
        anywhere = {*start, *legend.passable}
        for way in ways:
            if legend.indices(way.waypoints[0]) == start:
                for _, end, through in way.legs(legend):
                    doors = [tile for tile in end if tile in legend.locks]
                    needs.setdefault(tuple(sorted({*through, *doors})), set()).update(end)
                    anywhere.update(through)
        # A door may stay shut, as long as there is another way to all that is behind it.
        wanted = [i for i in items if i not in legend.locks and not legend.tiles[i].out_of_reach]
        needs.setdefault(tuple(sorted(anywhere)), set()).update(wanted)
        return cls(legend, start, needs)

    def are_absent(self, grid: Grid, where: Flags) -> Flags:
        """Return which of the ``(B,)`` levels in ``where`` are known to have no softlock."""
        absent = where.copy()
        for row in np.flatnonzero(where).tolist():
            absent[row] = not self._first(grid, row) and row not in grid.player.undecided
        return absent

    def faults(self, grid: Grid) -> list[str]:
        """Describe a softlock of a grid's only level, if it has one."""
        if not (softlock := self._first(grid, 0)):
            return [UNDECIDED] if grid.player.undecided else []

        def named(cell: int) -> str:
            y, x = divmod(cell, grid.levels.shape[2])
            return f"the {self.legend.names[grid.levels[0, y, x]]} at {x}, {y}"

        first, *others = softlock.lost
        lost = named(first) + (f" and {len(others):,} more" if others else "")
        opened = " and then ".join(map(named, softlock.doors))
        return [f"a player who opens {opened} has no key left to reach {lost}"]

    def _first(self, grid: Grid, row: int) -> _Softlock | None:
        try:
            for through, wanted in self.needs.items():
                graph = DoorGraph(grid.levels[row], grid.player.locks, through)
                if softlock := self._search(graph, wanted):
                    return softlock
        except TooManyStatesError:
            grid.player.undecided.add(row)
        return None

    def _search(self, graph: DoorGraph, wanted: set[int]) -> _Softlock | None:
        everywhere = graph.within_reach(self.start)
        for reached, doors in graph.endings(self.start):
            if reached == everywhere:
                continue
            missed = _touched(graph, everywhere) & ~_touched(graph, reached)
            if len(lost := np.flatnonzero(missed & np.isin(graph.level, list(wanted)))):
                return _Softlock(graph.first_cells[list(doors)].tolist(), lost.tolist())
        return None


def _touched(graph: DoorGraph, nodes: int) -> Flags:
    """Return the cells of ``nodes``, and those beside them that cannot be crossed."""
    cells = graph.cells(nodes)
    touched: Flags = cells | (neighbours(cells) > 0) & (graph.nodes < 0).reshape(cells.shape)
    return touched
