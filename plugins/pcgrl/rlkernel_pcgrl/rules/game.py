"""The ``Game`` base class, and the statistics that it measures of levels."""

import functools
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

import attrs
import numpy as np
from numpy.typing import ArrayLike

import rlkernel
from rlkernel_pcgrl.arrays import Flags, Floats, Ints, Levels
from rlkernel_pcgrl.grid import Grid
from rlkernel_pcgrl.grid.doors import Locks
from rlkernel_pcgrl.grid.moves import Physics
from rlkernel_pcgrl.rules import items, notation, stranding
from rlkernel_pcgrl.rules.artwork import Project
from rlkernel_pcgrl.rules.goal import Goal
from rlkernel_pcgrl.rules.movement import Movement
from rlkernel_pcgrl.rules.reachability import Detour, Gates, Jumps
from rlkernel_pcgrl.rules.room_grid import RoomGrid
from rlkernel_pcgrl.rules.softlocks import UNDECIDED, Softlocks
from rlkernel_pcgrl.rules.statistics import NO_VALUE, UNBOUNDED, Route, Statistic
from rlkernel_pcgrl.rules.stranding import Stranding
from rlkernel_pcgrl.rules.tiles import Legend, Tile


@attrs.frozen(kw_only=True)
class Style:
    """How a game's examples are read. The defaults suit most."""

    window: int | None = attrs.field(default=None)
    """The side of the patterns that levels are made of, 2 to 5. By default the examples decide."""
    mirror: bool = True
    """Also learn from the examples' mirror images, where those look like the examples."""
    art: bool = True
    """Write and draw levels in the examples' own layers and art, if Tiled or LDtk saved those."""

    @window.validator
    def _check_window(self, _field: object, window: int | None) -> None:
        if window not in {None, 2, 3, 4, 5}:
            raise rlkernel.InputError(f"a style's window is 2 to 5 cells a side, not {window}")


@attrs.define(slots=False, kw_only=True)
class Game:
    """The base class of games. A subclass sets ``size``, ``tiles`` and ``goals``."""

    size: ClassVar[tuple[int, int]]
    """The default width and height."""
    tiles: ClassVar[Sequence[Tile]]
    """In index order. The first that is not passable surrounds the map without being stored."""
    overlaps: ClassVar[Sequence[Tile]] = ()
    """Further tiles, which level files may hold and agents never write."""
    goals: ClassVar[Sequence[Goal]]
    presets: ClassVar[Mapping[str, Mapping[str, float]]] = {}
    """Named sets of goal weights, for ``level_quality``."""
    movement: ClassVar[Movement] = Movement()
    examples: ClassVar[Sequence[str]] = ()
    """Level files or glob patterns, beside the game's own file, whose style levels should have."""
    art_layers: ClassVar[Sequence[str]] = ()
    """The layers and groups of a Tiled or LDtk project that are copied and drawn, but not read."""
    style: ClassVar[Style] = Style()
    rooms: ClassVar[RoomGrid | None] = None
    """The grid that its rooms lie on. Without one, rooms are found between passages."""
    yaml_file: ClassVar[str] = ""
    """The name of its file, if it was written in YAML."""
    env: ClassVar[str] = "pcgrl"
    """The env that makes its levels from nothing, where it has no examples."""

    probabilities: dict[str, float] = attrs.field(factory=dict)
    """Tiles' shares of a start map in place of the game's own, as in {solid: 0.1}."""
    ranges: dict[str, tuple[int, int | None]] = attrs.field(factory=dict)
    """Goals' ranges in place of the game's own, as in {path-length: [24, null]}."""
    example_levels: Sequence[Levels] = attrs.field(default=(), init=False, eq=False, repr=False)
    """The levels in ``examples``, which are read as the game is loaded."""
    inputs: Sequence[os.PathLike[str]] = attrs.field(default=(), init=False, eq=False, repr=False)
    """The files and the run that it was loaded from, which no output may replace."""
    open_project: Callable[["Game"], Project | None] | None = attrs.field(
        default=None, init=False, eq=False, repr=False
    )
    """Set as the game is loaded, and called when ``project`` is first needed."""

    def __attrs_post_init__(self) -> None:
        if missing := [name for name in ("size", "tiles", "goals") if not getattr(self, name, ())]:
            raise rlkernel.InputError(f"the game needs {' and '.join(missing)}")
        notation.validate_size(*self.size)
        if self.rooms:
            self.rooms.cells(*self.size)
        if len(self.rows) != len(self.goals) + 2:
            raise rlkernel.InputError("each goal needs a name of its own, not playable or work")
        self.probabilities = {
            notation.resolve_name("tile", name, self.legend.names[: len(self.tiles)]): share
            for name, share in self.probabilities.items()
        }
        self.ranges = {self.goal(name).statistic: ends for name, ends in self.ranges.items()}
        shares = self._stated_probabilities
        if shares.min() < 0 or not (shares.sum() or self.examples):
            raise rlkernel.InputError(
                "probabilities must not be negative, nor all zero unless the game has examples"
            )
        if (self.bounds[0] > self.bounds[1]).any():
            raise rlkernel.InputError("a range is [low, high], with low at most high")
        if self.legend.key_users and self.movement.gravity:
            raise rlkernel.InputError("uses_key is for games seen from above, with no gravity")
        for goal in self.goals:
            for names in goal.of.named() if goal.of else ():
                self.legend.indices(names)

    def measure(self, grid: Grid) -> Mapping[str, ArrayLike]:
        """Return each goal's statistic, ``playable`` and optionally ``work``, as ``(B,)`` ints."""
        measured = {}
        for goal in self.goals:
            if goal.of is None:
                raise rlkernel.InputError(f"the goal {goal.statistic} needs of=, its statistic")
            measured[goal.statistic] = goal.of.measure(self.legend, grid)
        playable = np.min(list(measured.values()), axis=0) > NO_VALUE
        if self.softlocks:
            playable &= self.softlocks.are_absent(grid, playable)
        return {name: values.clip(0) for name, values in measured.items()} | {"playable": playable}

    @functools.cached_property
    def landmarks(self) -> Sequence[Sequence[int]]:
        """The sets of tiles whose distance from each cell is a feature of the policy."""
        named = [names for goal in self.goals if goal.of for names in goal.of.landmarks()]
        return list(dict.fromkeys(map(self.legend.indices, named)))

    def planes(self, grid: Grid) -> list[ArrayLike]:
        """Return extra cell features: ``(B, height, width)`` arrays of about 0 to 1."""
        return []

    def outlook(self, grid: Grid) -> list[ArrayLike]:
        """Return extra ``(B,)`` look-ahead features of the levels that edits would leave."""
        return []

    def start_maps(
        self, generator: np.random.Generator, shape: tuple[int, int, int], *, first: bool
    ) -> Levels:
        """Draw random start maps. ``first`` is true for an env's first episode after seeding."""
        return self._tile_lookup[generator.integers(0, 1 << 16, shape, dtype=np.uint16)]

    def details(self, level: Levels, stats: Mapping[str, int]) -> dict[str, Any]:
        """Return extra facts to report about one level, beside its statistics.

        The key ``faults`` lists, in words, what makes it unplayable other than a missed goal.
        """
        grid = self.grid(level[None])
        faults = [
            goal.of.fault(goal.statistic)
            for goal in self.goals
            if goal.of and not stats[goal.statistic]
            if goal.of.measure(self.legend, grid)[0] == NO_VALUE
        ]
        if self.softlocks:
            for each in self.statistics:  # Any of them may be the one whose search gave up.
                each.measure(self.legend, grid)
            faults = [UNDECIDED] if grid.player.undecided else faults or self.softlocks.faults(grid)
        return {"faults": list(dict.fromkeys(faults))}

    def default_env(self, *, has_start_maps: bool) -> str:
        """Name the env that ``generate --game`` uses, by its entry point."""
        if self.rooms and self.examples and not has_start_maps:
            return "rooms"
        return "styled" if self.examples or has_start_maps else self.env

    def goal(self, statistic: str) -> Goal:
        names = self.goal_names
        return self.goals[names.index(notation.resolve_name("statistic", statistic, names))]

    @property
    def goal_names(self) -> list[str]:
        return [goal.statistic for goal in self.goals]

    @functools.cached_property
    def project(self) -> Project | None:
        """The examples in their editor's layers and art, if levels are to be made in those."""
        return self.open_project(self) if self.open_project and self.style.art else None

    @functools.cached_property
    def legend(self) -> Legend:
        return Legend((*self.tiles, *self.overlaps))

    @property
    def describes_art(self) -> bool:
        """Whether it says how to read a project, so that whatever it does not name is only art."""
        return bool(self.art_layers or self.legend.selectors)

    @functools.cached_property
    def statistics(self) -> list[Statistic]:
        return [goal.of for goal in self.goals if goal.of]

    @functools.cached_property
    def routes(self) -> dict[str, Route]:
        """The routes whose length is a goal."""
        return {
            goal.statistic: goal.of
            for goal in self.goals
            if isinstance(goal.of, Route) and not isinstance(goal.of, Jumps)
        }

    @functools.cached_property
    def ways(self) -> list[Route]:
        """Every route that a goal needs a level to have, with those of ``routes`` first."""
        implied = [each.way for each in self.statistics if isinstance(each, Gates | Detour)]
        jumped = [each for each in self.statistics if isinstance(each, Jumps)]
        return [*self.routes.values(), *implied, *jumped]

    @property
    def main_route(self) -> Route | None:
        """The route that pictures show, and that a playtester plays."""
        return next(iter(self.ways), None)

    @functools.cached_property
    def origin(self) -> tuple[int, ...] | None:
        """The tiles at which the player starts, if any goal says."""
        return stranding.origin(self.legend, self.statistics, self.ways)

    @functools.cached_property
    def stranding(self) -> Stranding | None:
        """The check that items are in reach. A game with its own ``measure`` has its own rules."""
        if type(self).measure is not Game.measure:
            return None
        return Stranding.of(self.legend, self.statistics, self.ways, self.items)

    @functools.cached_property
    def softlocks(self) -> Softlocks | None:
        """The check that keys cannot be spent on the wrong doors, if any door uses its key up."""
        if not self.legend.key_users:
            return None
        return Softlocks.of(self.legend, self.statistics, self.ways, self.items)

    @functools.cached_property
    def items(self) -> tuple[int, ...]:
        """The tiles that are placed one by one. All others are terrain."""
        return items.find(self.legend, [*self.statistics, *self.ways], self.example_levels)

    def terrain_under(self, level: Levels) -> Levels:
        """Return one ``(height, width)`` level with the ground in place of each item."""
        return items.terrain_under(level, self.legend, self.items)

    @functools.cached_property
    def win_rows(self) -> list[int]:
        rows = [row for row, goal in enumerate(self.goals) if goal.to_win]
        return rows or list(range(len(self.goals)))

    @property
    def _stated_probabilities(self) -> Floats:
        return np.array([self.probabilities.get(t.name, t.probability) for t in self.tiles], float)

    @functools.cached_property
    def tile_probabilities(self) -> Floats:
        """Each tile's share of a random start map: as stated, or else as in the examples."""
        if self._stated_probabilities.any():
            return self._stated_probabilities
        cells = np.concatenate([level.ravel() for level in self.example_levels])
        return np.bincount(cells, minlength=len(self.tiles))[: len(self.tiles)] / len(cells)

    @functools.cached_property
    def _tile_lookup(self) -> Levels:
        """A 65,536-entry inverse CDF of the tiles: a lookup is ten times faster than a search."""
        edges = np.cumsum(self.tile_probabilities) / self.tile_probabilities.sum()
        return np.searchsorted(edges, (np.arange(1 << 16) + 0.5) / (1 << 16)).astype(np.int8)

    @functools.cached_property
    def bounds(self) -> Ints:
        """Each goal's low and high at the game's own size, as ``(2, goals, 1)``."""
        return self._bounds(math.prod(self.size))

    def bounds_at(self, area: int) -> Ints:
        """Return ``bounds`` for a level of ``area`` cells."""
        return self._bounds(area) if any(goal.percent for goal in self.goals) else self.bounds

    def _bounds(self, area: int) -> Ints:
        pairs = [self.ranges.get(goal.statistic, goal.range_at(area)) for goal in self.goals]
        closed = [(low, UNBOUNDED if high is None else high) for low, high in pairs]
        return np.array(closed, np.int32).T[..., None].copy()

    @functools.cached_property
    def rows(self) -> dict[str, int]:
        names = [*(goal.statistic for goal in self.goals), "playable", "work"]
        return {name: row for row, name in enumerate(names)}

    @functools.cached_property
    def weights(self) -> Floats:
        return np.array([goal.weight for goal in self.goals], np.float32)

    @functools.cached_property
    def physics(self) -> Physics:
        return self.movement.physics(self.legend)

    @functools.cached_property
    def _locks(self) -> Locks:
        return Locks(self.legend.locks, self.legend.key_users)

    def grid(self, levels: Levels) -> Grid:
        room_size = self.rooms.size if self.rooms else None
        return Grid(levels, len(self.legend), self.physics, room_size, self._locks)

    def table(self, levels: Levels) -> Ints:
        """Return the values of ``measure`` as one ``(rows, B)`` array, in the order of ``rows``.

        The row ``playable`` is 0, or else 1 plus the number of stranded items. Checkpoints hold
        these tables, so a change to their rows needs a migration.
        """
        table = np.zeros((len(self.rows), len(levels)), np.int32)
        measured = {"work": 0, **self.measure(self.grid(levels))}
        for name, row in self.rows.items():
            table[row] = measured[name]
        playable = table[self.rows["playable"]]
        np.clip(playable, 0, 1, out=playable)
        if self.stranding and len(rows := np.flatnonzero(playable)):
            playable[rows] += self.stranding.cells(self.grid(levels[rows])).sum((1, 2))
        return table

    def stats(self, levels: ArrayLike) -> "Stats":
        """Measure ``(B, height, width)`` levels, each taken as its own start map."""
        tiles = np.asarray(levels)
        if tiles.size and not 0 <= tiles.min() <= tiles.max() < len(self.legend):
            raise ValueError(f"a tile index must be from 0 to {len(self.tiles) - 1}")
        table = self.table(tiles)
        bounds = self.bounds_at(math.prod(tiles.shape[1:])).repeat(table.shape[1], axis=2)
        for row, goal in enumerate(self.goals):
            if goal.relative:
                bounds[:, row] += table[row]
        return Stats(self, table, bounds)


@attrs.frozen(eq=False)
class Stats(Mapping[str, Ints]):
    """The statistics of ``B`` levels, by name."""

    game: Game
    table: Ints
    """``(rows, B)``, in the order of ``game.rows``."""
    bounds: Ints
    """``(2, goals, B)``: each level's own low and high."""

    def __getitem__(self, statistic: str) -> Ints:
        row: Ints = self.table[self.game.rows[statistic]]
        return np.minimum(row, 1) if statistic == "playable" else row

    def __iter__(self) -> Iterator[str]:
        return (goal.statistic for goal in self.game.goals)

    def __len__(self) -> int:
        return len(self.game.goals)

    def take(self, levels: Ints) -> "Stats":
        return Stats(self.game, self.table.take(levels, 1), self.bounds.take(levels, 2))

    def aimed_at(self, ranges: Mapping[str, Sequence[int]]) -> "Stats":
        """Return these statistics with ranges in place of their goals' own."""
        bounds = self.bounds.copy()
        for name, ends in ranges.items():
            bounds[:, self.game.rows[name]] = np.array(ends)[:, None]
        return Stats(self.game, self.table, bounds)

    @functools.cached_property
    def gaps(self) -> Ints:
        """How far each statistic is outside its range, as ``(goals, B)``."""
        values = self.table[: len(self)]
        gaps: Ints = np.maximum(self.bounds[0] - values, values - self.bounds[1])
        return np.maximum(gaps, 0, out=gaps)

    @property
    def playable(self) -> Flags:
        return self["playable"] > 0

    @property
    def stranded(self) -> Ints:
        """The number of items that are out of the player's reach, in each playable level."""
        stranded: Ints = np.maximum(self.table[self.game.rows["playable"]] - 1, 0)
        return stranded

    @property
    def lacks_only_reach(self) -> Flags:
        """Which levels would meet every goal, but for their stranded items."""
        lacks: Flags = (self.gaps.max(0) == 0) & (self.stranded > 0)
        return lacks

    @property
    def passes_win_test(self) -> Flags:
        """Which levels pass gym-pcgrl's win test. A zelda level with a walled-in door can."""
        passes: Flags = self.gaps.take(self.game.win_rows, 0).max(0) == 0
        if self.game.stranding and not any(goal.to_win for goal in self.game.goals):
            passes &= self.stranded == 0
        return passes

    @property
    def wins(self) -> Flags:
        return self.passes_win_test & self.playable

    @property
    def meets_every_goal(self) -> Flags:
        meets: Flags = (self.gaps.max(0) == 0) & self.playable & (self.stranded == 0)
        return meets

    def score(self, playable_bonus: float) -> Floats:
        """Return the search objective: minus the weighted gaps, plus a bonus while playable.

        Stranded items count last: once no gap is left, and together for less than any gap.
        """
        weights = self.game.weights
        penalty = weights @ self.gaps.astype(np.float32)
        if self.game.stranding:
            least = weights[weights > 0].min(initial=1)
            penalty += self.lacks_only_reach * least * (1 - 1 / (1 + self.stranded))
        return np.float32(playable_bonus) * self.playable - penalty
