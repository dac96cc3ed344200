"""The dynamics of the env ``styled``. An edit is kept unless it makes the level worse."""

from collections.abc import Callable
from typing import Protocol, Self

import attrs
import numpy as np

from rlkernel_pcgrl.arrays import Flags, Floats, Ints, Levels
from rlkernel_pcgrl.batch import StyledBatch
from rlkernel_pcgrl.envs.core.episodes import PLAYABLE_BONUS
from rlkernel_pcgrl.envs.core.polishing import ROUNDING, PolishedEpisodes
from rlkernel_pcgrl.envs.styled import furnishing
from rlkernel_pcgrl.envs.styled.blueprint import DIVERGENCE_COST, Blueprint
from rlkernel_pcgrl.envs.styled.furnishing import CELL, GROUPS, NONE, TILE
from rlkernel_pcgrl.rules.game import Game, Stats
from rlkernel_pcgrl.rules.tiles import FREE

LEAST_CELLS = 640
"""In budgets of edits, a smaller level counts as having this many cells."""
_LAST_TOLERANCE, _TOLERANCE_EDITS = 0.6, 0.4
"""The excess divergence, as a share, that is tolerated after so many edits for each cell."""
_AIM, _AIM_AT_ROOM = 5, 4
_EDITS_IN_A_STEP, _LEAST_AT_ONCE, _MOST_AT_ONCE = 32, 2, 6
_PATIENCE, _LONGEST = 0.5, 5
"""In ``generate``: the edits that may fail in a row, and all edits, as shares of the budget."""


class Features(Protocol):
    """The policy's inputs. ``planes`` is the costly part, which is kept until a level changes."""

    def planes(self, episodes: "StyledEpisodes", rows: Ints) -> Floats: ...
    def observe(self, episodes: "StyledEpisodes", planes: Floats) -> Floats: ...


@attrs.define(eq=False, kw_only=True)
class StyledEpisodes(PolishedEpisodes):
    blueprint: Blueprint
    features: Features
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
    idle: Ints = attrs.Factory(lambda self: np.zeros(len(self), np.int32), takes_self=True)
    """``(B,)``: the edits that have been tried since the cost last fell."""
    patience: float = np.inf
    """An episode is given up once it has been ``idle`` for so many edits."""

    @classmethod
    def start(
        cls,
        blueprint: Blueprint,
        features: Features,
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
            features=features,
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

    def with_patience(self) -> Self:
        """Return the episodes as ``generate`` plays them: for as long as their cost falls."""
        budget = self.step_limit
        return attrs.evolve(self, patience=_PATIENCE * budget, step_limit=_LONGEST * budget)

    @property
    def edits_at_once(self) -> int:
        """How many edits ``generate`` tries in a step: more as fewer rows share its fixed cost."""
        return min(max(_EDITS_IN_A_STEP // len(self), _LEAST_AT_ONCE), _MOST_AT_ONCE)

    def step(self, actions: Ints) -> StyledBatch:
        """Try ``(B,)`` candidates, or ``(B, k)`` at once, which spend ``k`` edits of the budget."""
        faults_before, chosen = self.faults.sum(1), actions.reshape(len(self), -1)
        self.steps += chosen.shape[1] - 1
        self.idle += chosen.shape[1]
        self.spend_polish(chosen.shape[1])
        edited, table, changed = self._keep_best(chosen)
        batch = self.advance(actions, edited, table, changed)
        self._propose()
        return StyledBatch(
            **attrs.asdict(batch, recurse=False),
            style_cost=self.faults.sum(1),
            previous_style_cost=faults_before,
        )

    def _keep_best(self, chosen: Ints) -> tuple[Levels, Ints, Flags]:
        """Keep the one of each row's ``(B, k)`` candidates that costs least, unless that is a rise.

        Return the levels, their table of statistics, and which of them changed.
        """
        edited, table = self.levels.copy(), self.stats.table.copy()
        changed, costs = np.zeros(len(self), bool), _cost(self.stats, self.faults.sum(1))
        edits = enumerate(self.candidates[np.arange(len(self))[:, None], chosen].tolist())
        tried = [(row, *new) for row, each in edits for e in each if (new := self._try(row, *e))]
        if not tried:
            return edited, table, changed
        rows, levels, terrain, sites = map(np.array, zip(*tried, strict=True))
        faults, reshaped = self.faults[rows], (terrain != self.terrain[rows]).any((1, 2))
        faults[reshaped, :-1] = self.blueprint.terrain_faults(
            terrain[reshaped], sites[reshaped], self.allowed_divergence[rows[reshaped]]
        )
        # Terrain that would cost more even with every goal met need not be measured.
        (hopeful,) = np.nonzero(faults[:, :-1].sum(1) - PLAYABLE_BONUS <= costs[rows] + ROUNDING)
        if not len(hopeful):
            return edited, table, changed
        rows, levels, faults = rows[hopeful], levels[hopeful], faults[hopeful]
        stats = Stats(self.game, self.game.table(levels), self.stats.bounds[..., rows])
        faults[:, -1] = self.blueprint.shortfall(levels)
        rise = self.with_taste(_cost(stats, faults.sum(1)) - costs[rows], rows, levels, stats)
        order = rise.argsort(kind="stable")
        best = order[np.unique(rows[order], return_index=True)[1]]
        best = best[rise[best] <= ROUNDING]
        kept, chosen = rows[best], hopeful[best]
        edited[kept], table[:, kept] = levels[best], stats.table[:, best]
        self.terrain[kept], self.sites[kept] = terrain[chosen], sites[chosen]
        self.faults[kept], changed[kept], self.stale[kept] = faults[best], True, True
        self.idle[kept] *= rise[best] >= -ROUNDING
        for row in kept[reshaped[chosen]]:
            self.places[row] = self.blueprint.terrain.places(self.terrain[row])
        return edited, table, changed

    @property
    def is_in_style(self) -> Flags:
        """Which levels are near enough to the examples.

        The style tolerance grows with the edits used, since a rigid style leaves little to polish.
        """
        excess = self.faults[:, 0] / (DIVERGENCE_COST * self.levels[0].size)
        spent = self.steps / (_TOLERANCE_EDITS * max(self.levels[0].size, LEAST_CELLS))
        near: Flags = excess <= _LAST_TOLERANCE * self.allowed_divergence * np.minimum(spent, 1)
        return near

    def is_complete(self) -> Flags:
        """Return which levels meet every goal, in style and with no stray cell."""
        done: Flags = self.is_in_style & (self.faults[:, 1] == 0) & self.stats.meets_every_goal
        return done

    def finished(self) -> Flags:
        return super().finished() | (self.idle >= self.patience)

    def _try(
        self, row: int, cell: int, tile: int, source: int, radius: int
    ) -> tuple[Levels, Levels, Ints] | None:
        """Return the level, terrain and sites after an edit, if it changes anything."""
        level, ground, pinned = self.levels[row], self.terrain[row], self.pinned[row]
        if tile == NONE:
            return None
        if not radius:
            level = level.copy()
            if source != NONE:
                level.flat[source] = ground.flat[source]
            if cell != NONE:
                level.flat[cell] = tile
            return level, ground, self.sites[row]
        model, edit = self.blueprint.terrain, (cell, tile, radius)
        terrain = model.resample(ground, self.places[row], pinned, edit, _seed(self.rng))
        if terrain is None or terrain.tobytes() == ground.tobytes():
            return None
        sites = self.permitted[row] & self.blueprint.sites.of(terrain)
        level = furnishing.refurnish(level, ground, terrain, sites, pinned, self.blueprint.kit)
        return level, terrain, sites

    def _propose(self) -> None:
        parts = zip(self.levels, self.terrain, self.sites, self.pinned, self.limits, strict=True)
        seeds = self.rng.integers(1 << 32, size=len(self)).tolist()
        for row, each in enumerate(parts):
            self.candidates[row] = furnishing.propose(*each, self.blueprint.kit, seeds[row])
        self._aim_at_rooms()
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
        for row, strays in zip(rows.tolist(), islands, strict=True):
            self._aim(row, strays > 0, count, _AIM)

    def _aim_at_rooms(self) -> None:
        """Once the terrain has no fault, aim at the rooms that have the wrong area or exits."""
        for goal, tiles in self.blueprint.room_holders.items():
            for row in np.flatnonzero(self.stats.gaps[goal] * ~self.faults[:, 1:].any(1)).tolist():
                if (cells := np.isin(self.levels[row], tiles)).any():
                    self._aim(row, cells, GROUPS[0], _AIM_AT_ROOM)

    def _aim(self, row: int, targets: Flags, count: int, within: int) -> None:
        height, width = targets.shape
        y, x = np.divmod(self.rng.choice(np.flatnonzero(targets), count), width)
        down, across = self.rng.integers(-within, within, (2, count), endpoint=True)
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

    def observe(self) -> Floats:
        if self.stale.any():
            (rows,) = self.stale.nonzero()
            fresh = self.features.planes(self, rows)
            if self.planes is None:
                self.planes = np.empty((len(self), *fresh.shape[1:]), np.float32)
            self.planes[rows], self.stale[:] = fresh, False
        assert self.planes is not None
        return self.features.observe(self, self.planes)


def _cost(stats: Stats, faults: Floats) -> Floats:
    return faults - stats.score(PLAYABLE_BONUS)


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(1 << 32))
