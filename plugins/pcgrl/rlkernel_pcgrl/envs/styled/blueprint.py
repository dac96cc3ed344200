"""All that is learnt from a game's examples before any episode: terrain, sites and item counts."""

import functools
from collections.abc import Collection, Sequence

import attrs
import numpy as np

from rlkernel_pcgrl.arrays import Flags, Floats, Ints, Levels
from rlkernel_pcgrl.envs.styled.furnishing import Furniture
from rlkernel_pcgrl.grid.moves import bitmask
from rlkernel_pcgrl.rules import planes
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.reachability import Gates
from rlkernel_pcgrl.rules.room_statistics import RoomArea, RoomExits
from rlkernel_pcgrl.rules.statistics import UNBOUNDED, Count, Function, Nearest, Regions
from rlkernel_pcgrl.rules.tiles import FREE
from rlkernel_pcgrl.style import doorways
from rlkernel_pcgrl.style.sites import Sites
from rlkernel_pcgrl.style.terrain import TerrainModel

DIVERGENCE_COST, _STRAY_COST, _SHORTFALL_COST = 0.15, 0.1, 0.5
"""For each cell, in the units of the goals' weights."""
_CHOKEPOINT_COST = 5.0


@attrs.frozen(eq=False, slots=False)
class Blueprint:
    game: Game
    examples: Sequence[Levels]
    writable: Collection[int]
    """The terrain tiles that an edit may write."""
    _limits: dict[tuple[int, ...], float] = attrs.field(factory=dict, init=False)

    @functools.cached_property
    def terrains(self) -> list[Levels]:
        return [self.game.terrain_under(level) for level in self.examples]

    @functools.cached_property
    def terrain(self) -> TerrainModel:
        """The model of the examples, with doorways in those that have too few for the doors."""
        game, terrains = self.game, self.terrains
        wanted = max(self.gates[0], len(doorways.wide_doors(game, self.examples)))
        if wanted and game.legend.wall in self.writable:
            terrains = [doorways.narrowed(game, each, wanted) for each in terrains]
        return TerrainModel.learn(game, terrains, self.writable or [game.legend.floor])

    @functools.cached_property
    def sites(self) -> Sites:
        return Sites.learn(self.game, self.examples, self.terrains)

    @functools.cached_property
    def kit(self) -> Furniture:
        game, writable = self.game, np.zeros(len(self.game.legend))
        if len(self.writable) > 1:
            tiles = list(self.writable)
            writable[tiles] = np.sqrt(self._counts(self.terrains).sum(0)[tiles])
        # Keeping items apart could make such a goal impossible.
        may_want_them_close = any(
            isinstance(goal.of, Function | None)
            or (isinstance(goal.of, Nearest) and high < UNBOUNDED)
            for goal, high in zip(game.goals, game.bounds[1, :, 0], strict=True)
        )
        groups = np.array([bitmask(tiles) for tiles, _ in self._groups], np.int64)
        items = np.array([item for item in game.items if item < len(game.tiles)], np.int64)
        # Under gravity, sites lie more nearly along lines than over an area.
        spacing = 0.0 if may_want_them_close else 0.75 if game.movement.gravity else 0.5
        return Furniture(items, bitmask(game.legend.locks), groups, writable, spacing)

    @functools.cached_property
    def route_items(self) -> list[int]:
        """The waypoints, keys and doors."""
        legend = self.game.legend
        stops = [
            t for way in self.game.ways for each in way.waypoints for t in legend.indices(each)
        ]
        return [*stops, *legend.locks, *legend.locks.values()]

    @functools.cached_property
    def room_holders(self) -> dict[int, tuple[int, ...]]:
        """For the row of each goal on the shape of a room, the tiles that say which room."""
        return {
            row: self.game.legend.indices(goal.of.tiles)
            for row, goal in enumerate(self.game.goals)
            if isinstance(goal.of, RoomArea | RoomExits)
        }

    @property
    def edits_terrain(self) -> bool:
        return bool(self.kit.writable.any())

    def _counts(self, levels: Sequence[Levels]) -> Ints:
        return np.array([np.bincount(e.ravel(), minlength=len(self.game.legend)) for e in levels])

    @functools.cached_property
    def _groups(self) -> list[tuple[tuple[int, ...], int | None]]:
        """The sets of items that are counted, each with its goal's row if a goal counts it."""
        game, items = self.game, set(self.game.items)
        groups: list[tuple[tuple[int, ...], int | None]] = [
            (game.legend.indices(goal.of.tiles), row)
            for row, goal in enumerate(game.goals)
            if isinstance(goal.of, Count | Regions)
            if (named := set(game.legend.indices(goal.of.tiles))) & items
            # Each door that is placed has one cell, so its regions are its count.
            if isinstance(goal.of, Count) or named <= game.legend.locks.keys()
        ]
        counted = [set(tiles) for tiles, _ in groups]
        needed = [
            *game.landmarks,
            *((tile,) for lock in game.legend.locks.items() for tile in lock),
        ]
        for tiles in dict.fromkeys(map(tuple, needed)):
            if set(tiles) <= items and set(tiles) not in counted:
                groups.append((tiles, None))
        unnamed = items.difference(*(tiles for tiles, _ in groups))
        return groups + [((item,), None) for item in sorted(unnamed)]

    @functools.cached_property
    def _densities(self) -> Floats:
        """``(examples, G)``: the share of each example's cells that each group takes."""
        counts = self._counts(self.examples)
        totals = [counts[:, list(tiles)].sum(1) / counts.sum(1) for tiles, _ in self._groups]
        return np.reshape(totals, (len(totals), len(counts))).T

    def limits(self, bounds: Ints, area: int) -> Ints:
        """Return the ``(B, 2, G)`` least and most of each group, for ``(B, 2, goals)`` bounds.

        A group that no goal counts has one if it is a waypoint, and else as many as the examples.
        """
        game, limits = self.game, np.ones((len(bounds), 2, len(self._groups)), np.int64)
        single = [names for way in game.ways for names in way.waypoints]
        single += [
            n for each in game.statistics if isinstance(each, Function) for n in each.needs_one
        ]
        counted = {tile for tiles, row in self._groups if row is not None for tile in tiles}
        for group, (tiles, row) in enumerate(self._groups):
            if row is not None:
                limits[:, :, group] = bounds[:, :, row]
            elif tiles not in map(game.legend.indices, single):
                most = UNBOUNDED if counted & set(tiles) else area * self._densities[:, group].max()
                is_origin = tiles == game.origin
                limits[:, 1, group] = 1 if is_origin else max(1, round(most))
        return limits

    def first_sites(self, terrain: Levels, permitted: Ints) -> Ints:
        """Return the sets of items that each cell can take.

        Where terrain cannot change and has no site that suits an item, any ground will do.
        """
        sites: Ints = permitted & self.sites.of(terrain)
        if not self.edits_terrain:
            homeless = bitmask(self.game.items) & ~np.bitwise_or.reduce(sites, axis=None)
            sites |= permitted & homeless * np.isin(terrain, self.game.legend.grounds)
        return sites

    def first_counts(self, limits: Ints, area: int, rng: np.random.Generator) -> Ints:
        """Draw how many of each group a level starts with, as the low side of ``(2, G)`` limits."""
        low, high = limits
        like_example = np.round(area * self._densities[rng.integers(len(self._densities))])
        in_range = rng.integers(low, np.where(high < UNBOUNDED, high, low), endpoint=True)
        counts = np.where(self._densities.any(0), like_example, in_range)
        return np.array([counts.clip(np.maximum(low, np.minimum(high, 1)), high), high], np.int64)

    @functools.cached_property
    def is_one_region(self) -> bool:
        """Whether levels should be connected, as the examples are or as a goal asks."""
        game, passable = self.game, self.game.legend.passable
        regions = [game.grid(terrain[None]).regions(passable)[0] for terrain in self.terrains]
        highs = zip(game.goals, game.bounds[1, :, 0].tolist(), strict=True)
        is_asked = any(goal.of == Regions() and high == 1 for goal, high in highs)
        return is_asked or (not game.movement.gravity and max(regions) == 1)

    def allowed_divergence(self, pinned: Flags) -> float:
        """Return how far from the examples a level's windows may be, before that is a fault.

        A small level cannot hold many patterns, so this follows what fresh samples of its size do.
        """
        if pinned.shape not in self._limits:
            model, blank = self.terrain, np.full(pinned.shape, FREE, np.int8)
            typical = np.median([model.divergence(model.sample(blank, s)) for s in range(25)])
            self._limits[pinned.shape] = float(typical)
        return self._limits[pinned.shape] + 2 * float(pinned.mean())

    def terrain_faults(self, terrain: Levels, sites: Ints, allowed: Floats) -> Floats:
        """Return the ``(B, 3)`` costs of what is wrong with terrain, though no goal may say so.

        They are its divergence beyond what is ``allowed``, its cells off the largest region, and
        the chokepoints that it lacks for the gates that the goals ask for.
        """
        game, faults = self.game, np.zeros((len(terrain), 3))
        if not (self.edits_terrain and len(terrain)):
            return faults
        excess = np.maximum([*map(self.terrain.divergence, terrain)] - allowed, 0)
        faults[:, 0] = DIVERGENCE_COST * excess * terrain[0].size
        if self.is_one_region or self.gates[0]:
            strays, gateways = doorways.find(game, terrain)
            faults[:, 1] = _STRAY_COST * self.is_one_region * strays.sum((1, 2))
            gateways &= sites & self.gates[1] != 0
            found = [doorways.count_apart(each, self.gates[0]) for each in gateways]
            faults[:, 2] = _CHOKEPOINT_COST * (self.gates[0] - np.array(found))
        return faults

    @functools.cached_property
    def gates(self) -> tuple[int, int]:
        """The most gates that a top-down game's goals ask for, and the set of their tiles."""
        game, count, tiles = self.game, 0, 0
        for goal, low in zip(game.goals, game.bounds[0, :, 0].tolist(), strict=True):
            if isinstance(goal.of, Gates) and not game.movement.gravity:
                count, tiles = max(count, low), tiles | bitmask(game.legend.indices(goal.of.tiles))
        return count, tiles

    def shortfall(self, levels: Levels) -> Floats:
        """Return the ``(B,)`` cost of how far a platformer's route stops short of its end.

        No goal tells one obstacle from three, so without this no single edit counts as progress.
        """
        game = self.game
        if not (self.edits_terrain and game.movement.gravity and game.main_route):
            return np.zeros(len(levels))
        return _SHORTFALL_COST * planes.shortfall(game, game.grid(levels))
