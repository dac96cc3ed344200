"""Cheap maps of a batch of levels, each computed on its first use."""

import functools
import itertools
from typing import Self

import attrs
import numpy as np

from rlkernel_pcgrl.arrays import Flags, Ints
from rlkernel_pcgrl.envs.styled.episodes import StyledEpisodes
from rlkernel_pcgrl.grid import Grid, dominators
from rlkernel_pcgrl.grid.player import TileSet
from rlkernel_pcgrl.grid.rooms import RoomGraph
from rlkernel_pcgrl.rules import planes
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.reachability import Traps
from rlkernel_pcgrl.rules.room_statistics import room_graph
from rlkernel_pcgrl.style import doorways

FAR = 1 << 12
"""The distance to a cell that cannot be reached."""


@attrs.frozen(eq=False, slots=False)
class Survey:
    """Each map is ``(B, height, width)``. Doors are open, unless one is said to be shut."""

    game: Game
    grid: Grid
    gate_sites: Flags
    _known: dict[object, Ints] = attrs.field(factory=dict, init=False)
    _trees: dict[TileSet, dominators.Trees] = attrs.field(factory=dict, init=False)

    @classmethod
    def of(cls, episodes: StyledEpisodes, rows: Ints) -> Self:
        game, (_, gates) = episodes.game, episodes.blueprint.gates
        return cls(game, game.grid(episodes.levels[rows]), episodes.sites[rows] & gates != 0)

    def distances(self, start: TileSet) -> Ints:
        """Return the moves from ``start``. Under gravity, only the player's own heed walls."""
        if (key := start) not in self._known:
            if self.game.movement.gravity and start != self.game.origin:
                self._known[key] = self.straight(self.grid.holds(start))
            else:
                moves = planes.open_distances(self.game, self.grid, start)
                self._known[key] = np.where(moves < 0, FAR, moves)
        return self._known[key]

    def straight(self, cells: Flags) -> Ints:
        """Return the steps from the nearest of ``cells``, through walls."""
        steps = self.grid.distances(cells, range(len(self.game.legend)))
        return np.where(steps < 0, FAR, steps)

    def excess(self, start: TileSet, end: TileSet) -> Ints:
        """Return the moves that passing through each cell adds to the way between two tiles."""
        if (key := ("excess", start, end)) not in self._known:
            by_cell = self.distances(start) + self.distances(end)
            self._known[key] = by_cell - by_cell.min((1, 2), keepdims=True)
        return self._known[key]

    def chokepoints(self, start: TileSet, end: TileSet) -> Flags:
        """Return the cells that every walk between two tiles passes through."""
        return dominators.on_the_way(self._dominators(start), self.grid.holds(end))

    def doorways(self, start: TileSet) -> Ints:
        """Return how many gates could stand between ``start`` and each cell."""
        if (key := ("doorways", start)) not in self._known:
            trees = self._dominators(start)
            self._known[key] = dominators.count_passed(trees, self.gate_sites, doorways.APART)
        return self._known[key]

    def _dominators(self, start: TileSet) -> dominators.Trees:
        if start not in self._trees:
            self._trees[start] = dominators.trees(self.is_open, self.grid.holds(start))
        return self._trees[start]

    def behind(self, door: int, start: TileSet) -> Flags:
        """Return the cells that cannot be walked to from ``start`` while ``door`` is shut."""
        if (key := ("behind", door, start)) not in self._known:
            through = [tile for tile in self.game.legend.passable if tile != door]
            self._known[key] = self.grid.distances(self.grid.holds(start), through)
        return self._known[key] < 0

    def aside(self, waypoints: tuple[TileSet, ...], but_key: int | None = None) -> Ints:
        """Return the moves that each cell would add to a route, which also fetches the keys."""
        keys = [(key,) for key in self.game.legend.locks.values() if key != but_key]
        legs = [*itertools.pairwise(waypoints), *((waypoints[0], key) for key in keys)]
        return functools.reduce(np.minimum, itertools.starmap(self.excess, legs))

    def onward(self, start: TileSet, end: TileSet) -> Ints:
        """Return the moves to the first stop after ``start``: the nearest key, or else ``end``."""
        keys = [self.distances((key,)) for key in self.game.legend.locks.values()]
        if not keys:
            return self.distances(end)
        maps = np.array(keys)
        nearest = np.where(self.grid.holds(start), maps, FAR).min((2, 3)).argmin(0)
        found: Ints = maps[nearest, np.arange(len(nearest))]
        return found

    def company(self, tiles: TileSet) -> Ints:
        """Return how many of ``tiles`` each cell's room holds."""
        return self.rooms.spread(self.rooms.tally(self.grid.holds(tiles)))

    def depths(self, start: TileSet) -> Ints:
        """Return the fewest doorways from ``start``, or -1."""
        return self.rooms.depths(self.rooms.beside(self.grid.holds(start)))

    @functools.cached_property
    def rooms(self) -> RoomGraph:
        return room_graph(self.game.legend, self.grid)

    @functools.cached_property
    def connectivity(self) -> tuple[Ints, Ints]:
        return self.grid.connectivity(self.game.legend.passable)

    @functools.cached_property
    def is_open(self) -> Flags:
        return self.grid.holds(self.game.legend.passable)

    @functools.cached_property
    def reached(self) -> Flags:
        """The cells that the player can get to. With no player, those of the largest region."""
        if self.game.origin is None:
            largest: Flags = self.is_open & (self.connectivity[0] == 0)
            return largest
        return self.is_open & (self.distances(self.game.origin) < FAR)

    @functools.cached_property
    def ahead(self) -> Ints:
        """How much nearer the end, through walls, each cell is than the player can get."""
        assert self.game.main_route
        end = self.game.legend.indices(self.game.main_route.waypoints[-1])
        steps = self.straight(self.grid.holds(end))
        found: Ints = np.where(self.reached, steps, FAR).min((1, 2), keepdims=True) - steps
        return found

    @property
    def front(self) -> Flags:
        """The cells in which the player comes nearest to the main route's end."""
        found: Flags = self.reached & (self.ahead == 0)
        return found

    @functools.cached_property
    def standing(self) -> Flags:
        if not self.game.movement.gravity:
            return self.is_open
        return self.grid.player.standing(self.game.legend.passable)

    @functools.cached_property
    def leads_on(self) -> Flags:
        """The cells with a way to where a goal on traps, or else the main route, ends."""
        game = self.game
        ends = [each.end or each.start for each in game.statistics if isinstance(each, Traps)]
        ends += [way.waypoints[-1] for way in game.ways]
        if not ends:
            return self.reached
        if game.movement.gravity:
            return self.grid.player.leads_to(game.legend.indices(ends[0]), game.legend.passable)
        return self.is_open & (self.distances(game.legend.indices(ends[0])) < FAR)
