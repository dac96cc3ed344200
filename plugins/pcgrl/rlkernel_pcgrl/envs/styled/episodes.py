"""The dynamics of the env ``styled``. An edit is kept unless it makes the level worse."""

from collections.abc import Callable
from typing import Self

import attrs
import numpy as np

from rlkernel_pcgrl.arrays import Flags, Floats, Ints, Levels
from rlkernel_pcgrl.batch import StyledBatch
from rlkernel_pcgrl.envs.core.candidates import CandidateEpisodes
from rlkernel_pcgrl.envs.core.episodes import PLAYABLE_BONUS
from rlkernel_pcgrl.envs.styled import features, furnishing
from rlkernel_pcgrl.envs.styled.blueprint import DIVERGENCE_COST, Blueprint
from rlkernel_pcgrl.envs.styled.furnishing import CELL, GROUPS, NONE, TILE
from rlkernel_pcgrl.rules.game import Game, Stats
from rlkernel_pcgrl.rules.tiles import FREE

LEAST_CELLS = 640
"""In budgets of edits, a smaller level counts as having this many cells."""
_LAST_TOLERANCE, _POLISHING_EDITS = 0.6, 0.4
"""The excess divergence, as a share, that is tolerated after so many edits for each cell."""
_AIM = 5
_SEARCH_TERRAIN = 0.8, 0.2
"""How often search edits terrain: while that has faults, and once it has none."""


@attrs.define(eq=False, kw_only=True)
class StyledEpisodes(CandidateEpisodes):
    blueprint: Blueprint
    terrain: Levels
    """The levels without their items."""
    pinned: Flags
    places: Ints
    """The pattern at each place of the terrain."""
    permitted: Ints
    """``(B, height, width)`` sets of the items that pins and bands let into each cell."""
    sites: Ints
    """Those of ``permitted`` that the terrain suits."""
    limits: Ints
    allowed_divergence: Floats
    faults: Floats
    """``(B, 4)``: the costs of the terrain's three faults, and of the route's shortfall."""
    candidates: Ints
    stale: Flags
    """``(B,)``: the level has changed since its ``planes`` were computed."""
    planes: Floats | None = None

    @classmethod
    def start(
        cls,
        blueprint: Blueprint,
        maps: Levels,
        pinned: Flags,
        bounds: Ints,
        measure: Callable[[Levels, Ints], Stats],
        step_limit: int,
        rng: np.random.Generator,
    ) -> Self:
        """Sample terrain for the ``FREE`` cells of ``maps``, and furnish it at random.

        ``bounds`` is from the task's ``draw_bounds``, and ``measure`` is its ``start_stats``.
        """
        game, model, area = blueprint.game, blueprint.terrain, maps[0].size
        terrain = np.array([model.sample(game.terrain_under(each), _seed(rng)) for each in maps])
        levels = np.where(maps == FREE, terrain, maps)
        permitted = np.where(pinned, 0, blueprint.sites.in_bands(maps[0].shape))
        sites = np.array([*map(blueprint.first_sites, terrain, permitted)])
        limits, main_sites = blueprint.limits(bounds.transpose(2, 0, 1), area), sites
        if blueprint.is_one_region:
            main_sites = sites * (game.grid(terrain).connectivity(game.legend.passable)[0] == 0)
        for row, level in enumerate(levels):
            counts, kit = blueprint.first_counts(limits[row], area, rng), blueprint.kit
            furnishing.furnish(level, terrain[row], main_sites[row], counts, kit, _seed(rng))
        places = np.array([model.places(each) for each in terrain])
        allowed = np.array([blueprint.allowed_divergence(each) for each in pinned])
        if not (maps == FREE).any():  # A user's own map is never edited for its style alone.
            allowed = np.maximum(allowed, [*map(model.divergence, terrain)])
        episodes = cls(
            rng=rng,
            step_limit=step_limit,
            levels=levels,
            stats=measure(levels, bounds),
            blueprint=blueprint,
            terrain=terrain,
            pinned=pinned,
            places=places,
            permitted=permitted,
            sites=sites,
            limits=limits,
            allowed_divergence=allowed,
            faults=np.c_[
                blueprint.terrain_faults(terrain, sites, allowed), blueprint.shortfall(levels)
            ],
            candidates=np.empty((len(maps), sum(GROUPS), 4), np.int64),
            stale=np.ones(len(maps), bool),
        )
        episodes._propose()
        return episodes

    @property
    def game(self) -> Game:
        return self.blueprint.game

    def step(self, actions: Ints) -> StyledBatch:
        stats_before, faults_before = self.stats, self.faults.sum(1)
        edited, table = self.levels.copy(), stats_before.table.copy()
        changed = np.zeros(len(self), bool)
        edits = self.candidates[np.arange(len(self)), actions].tolist()
        tried = {row: after for row, edit in enumerate(edits) if (after := self._try(row, *edit))}
        if tried:
            rows = np.array(list(tried))
            levels, terrain, sites, places = map(np.array, zip(*tried.values(), strict=True))
            stats = Stats(self.game, self.game.table(levels), stats_before.bounds[..., rows])
            faults, reshaped = self.faults[rows], (terrain != self.terrain[rows]).any((1, 2))
            faults[:, -1] = self.blueprint.shortfall(levels)
            allowed = self.allowed_divergence[rows[reshaped]]
            faults[reshaped, :-1] = self.blueprint.terrain_faults(
                terrain[reshaped], sites[reshaped], allowed
            )
            rise = _cost(stats, faults.sum(1)) - _cost(stats_before, faults_before)[rows]
            keep = rise <= 1e-6
            kept = rows[keep]
            edited[kept], self.terrain[kept] = levels[keep], terrain[keep]
            self.sites[kept], self.places[kept] = sites[keep], places[keep]
            table[:, kept], self.faults[kept] = stats.table[:, keep], faults[keep]
            changed[kept] = self.stale[kept] = True
        batch = self.advance(actions, edited, table, changed)
        self._propose()
        return StyledBatch(
            **attrs.asdict(batch, recurse=False),
            style_cost=self.faults.sum(1),
            previous_style_cost=faults_before,
        )

    def finished(self) -> Flags:
        """Return which levels meet every goal, have no stray cells, and are like the examples.

        The style tolerance grows with the edits used, since a rigid style leaves little to polish.
        """
        excess = self.faults[:, 0] / (DIVERGENCE_COST * self.levels[0].size)
        spent = self.steps / (_POLISHING_EDITS * max(self.levels[0].size, LEAST_CELLS))
        tolerance = _LAST_TOLERANCE * self.allowed_divergence * np.minimum(spent, 1)
        looks_right: Flags = (excess <= tolerance) & (self.faults[:, 1] == 0)
        return looks_right & self.stats.meets_every_goal

    def _try(
        self, row: int, cell: int, tile: int, source: int, radius: int
    ) -> tuple[Levels, Levels, Ints, Ints] | None:
        """Return the level, terrain, sites and places after an edit, if it changes anything."""
        level, ground, pinned = self.levels[row], self.terrain[row], self.pinned[row]
        if tile == NONE:
            return None
        if not radius:
            level = level.copy()
            if source != NONE:
                level.flat[source] = ground.flat[source]
            if cell != NONE:
                level.flat[cell] = tile
            return level, ground, self.sites[row], self.places[row]
        model, edit = self.blueprint.terrain, (cell, tile, radius)
        terrain = model.resample(ground, self.places[row], pinned, edit, _seed(self.rng))
        if terrain is None or terrain.tobytes() == ground.tobytes():
            return None
        sites = self.permitted[row] & self.blueprint.sites.of(terrain)
        level = furnishing.refurnish(level, ground, terrain, sites, pinned, self.blueprint.kit)
        return level, terrain, sites, model.places(terrain)

    def _propose(self) -> None:
        parts = zip(self.levels, self.terrain, self.sites, self.pinned, self.limits, strict=True)
        seeds = self.rng.integers(1 << 32, size=len(self)).tolist()
        for row, each in enumerate(parts):
            self.candidates[row] = furnishing.propose(*each, self.blueprint.kit, seeds[row])
        self._aim_at_islands()
        self._aim_at_stranded_items(seeds)
        # While a route stops short, moving other items into reach would heap them at its start.
        if (is_short := self.faults[:, -1:] > 0).any():
            tiles = self.candidates[:, GROUPS[0] :, TILE]
            tiles[is_short & ~np.isin(tiles, self.blueprint.route_items)] = NONE

    def _aim_at_islands(self) -> None:
        """Move terrain candidates near stray cells, which in a large level few would hit."""
        height, width = self.levels.shape[1:]
        count = int(GROUPS[0] * (1 - LEAST_CELLS / (height * width)))
        if count <= 0 or not len(rows := np.flatnonzero(self.faults[:, 1])):
            return
        islands, _ = self.game.grid(self.terrain[rows]).connectivity(self.game.legend.passable)
        for row, strays in zip(rows, islands, strict=True):
            y, x = np.divmod(self.rng.choice(np.flatnonzero(strays), count), width)
            down, across = self.rng.integers(-_AIM, _AIM, (2, count), endpoint=True)
            cells = (y + down).clip(0, height - 1) * width + (x + across).clip(0, width - 1)
            aimed = self.candidates[row, GROUPS[0] - count : GROUPS[0], CELL]
            np.copyto(aimed, cells, where=~self.pinned[row].take(cells))

    def _aim_at_stranded_items(self, seeds: list[int]) -> None:
        """Once only stranded items are wrong with a level, offer to move those into reach."""
        if not (stranding := self.game.stranding):
            return
        for row in np.flatnonzero(self.stats.lacks_only_reach):
            level, grid = self.levels[row], self.game.grid(self.levels[[row]])
            (lost,) = stranding.cells(grid, (*stranding.items, *self.game.legend.passable))
            if (movable := lost & np.isin(level, stranding.items) & ~self.pinned[row]).any():
                parts = level, self.terrain[row], self.sites[row] * ~lost, ~movable
                aimed = furnishing.propose(*parts, self.limits[row], self.blueprint.kit, seeds[row])
                np.copyto(
                    self.candidates[row, GROUPS[0] :],
                    aimed[GROUPS[0] :],
                    where=aimed[GROUPS[0] :, [TILE]] != NONE,
                )

    def search(self) -> Ints:
        """Take a candidate at random: mostly of terrain while it has faults, else of items."""
        edits_items = self.rng.random(len(self)) >= np.where(self.faults.any(1), *_SEARCH_TERRAIN)
        is_empty = self.candidates[:, [0, GROUPS[0]], TILE] == NONE
        terrain = self.rng.integers(GROUPS[0], size=len(self))
        return np.where(is_empty[:, 0] | (edits_items & ~is_empty[:, 1]), GROUPS[0], terrain)

    def observe(self) -> Floats:
        if self.stale.any():
            (rows,) = self.stale.nonzero()
            parts = self.levels[rows], self.terrain[rows], self.places[rows], self.stats.take(rows)
            fresh = features.cell_planes(self.blueprint, *parts)
            if self.planes is None:
                self.planes = np.empty((len(self), *fresh.shape[1:]), np.float32)
            self.planes[rows], self.stale[:] = fresh, False
        assert self.planes is not None
        left = 1 - self.steps / self.step_limit
        return features.observe(
            self.planes, self.levels, self.candidates, self.stats, self.faults, left
        )


def _cost(stats: Stats, faults: Floats) -> Floats:
    return faults - stats.score(PLAYABLE_BONUS)


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(1 << 32))
