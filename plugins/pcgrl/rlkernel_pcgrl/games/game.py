"""What a game declares, and what follows from it."""

import abc
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

import attrs
import numpy as np
from numpy.typing import ArrayLike

import rlkernel
from rlkernel_pcgrl.arrays import Flags, Floats, Ints, Levels
from rlkernel_pcgrl.grid import Grid, Tiles

UNBOUNDED = 1 << 30


@attrs.frozen
class Tile:
    name: str
    symbol: str
    """Its character in the text form."""
    probability: float = 0.0
    """Its share of a start map's cells."""
    like: str | None = None
    """A tile that the rules cannot tell it from, which spares searches from trying both."""


@attrs.frozen
class Goal:
    """A statistic's range, and the reward for each unit by which an edit nears it."""

    statistic: str
    low: int
    high: int | None
    weight: float
    to_win: bool = attrs.field(default=False, kw_only=True)
    """It is part of the win test."""
    growing: bool = attrs.field(default=False, kw_only=True)
    """More keeps paying after ``low`` is reached."""
    relative: bool = attrs.field(default=False, kw_only=True)
    """The range is counted from the start map's value."""
    label: str = attrs.field(default="", kw_only=True)
    """What to call the statistic when saying what is wrong with a level."""


@attrs.define(slots=False, kw_only=True)
class Game(abc.ABC):
    """Subclass this, set the class attributes, and write ``measure``."""

    size: ClassVar[tuple[int, int]]
    """The default width and height."""
    tiles: ClassVar[Sequence[Tile]]
    """In index order. Tile 1 surrounds the map without being stored."""
    overlaps: ClassVar[Sequence[Tile]] = ()
    """Further tiles, which level files may hold and agents never write."""
    goals: ClassVar[Sequence[Goal]]
    passable: ClassVar[Tiles]
    """The tiles whose connectivity the policy is shown."""
    landmarks: ClassVar[Sequence[Tiles]] = ()
    """The policy is shown each cell's distance to each of these."""
    presets: ClassVar[Mapping[str, Mapping[str, float]]] = {}
    """Named sets of goal weights, for ``level_quality``."""

    probabilities: dict[str, float] = attrs.field(factory=dict)
    """Tiles' shares of a start map in place of the game's own, as in {solid: 0.1}."""
    ranges: dict[str, tuple[int, int | None]] = attrs.field(factory=dict)
    """Goals' ranges in place of the game's own, as in {path-length: [24, null]}."""

    def __attrs_post_init__(self) -> None:
        require_known("tile", self.probabilities, [tile.name for tile in self.tiles])
        require_known("statistic", self.ranges, [goal.statistic for goal in self.goals])
        if self.shares.min() < 0 or not self.shares.sum():
            raise ValueError("probabilities must not be negative, nor all zero")
        if (self.bounds[0] > self.bounds[1]).any():
            raise ValueError("a range is [low, high], with low at most high")

    @abc.abstractmethod
    def measure(self, grid: Grid) -> Mapping[str, ArrayLike]:
        """Each goal's statistic, ``playable`` and perhaps ``work``, as ``(B,)`` whole numbers."""

    def planes(self, grid: Grid) -> list[ArrayLike]:
        """More inputs for the policy: ``(B, height, width)`` arrays of about 0 to 1."""
        return []

    def outlook(self, grid: Grid) -> list[ArrayLike]:
        """More for look-ahead to say of the levels that edits would leave: ``(B,)`` arrays."""
        return []

    def start_maps(
        self, generator: np.random.Generator, shape: tuple[int, int, int], *, first: bool
    ) -> Levels:
        """Draw maps. ``first`` is true for the first episode after an env is seeded."""
        return self._lottery[generator.integers(0, 1 << 16, shape, dtype=np.uint16)]

    def details(self, level: Levels, stats: Mapping[str, int]) -> dict[str, Any]:
        """What to report of one level beside its statistics. ``faults`` lists, in words, what
        makes it unplayable other than a missed goal."""
        return {}

    @functools.cached_property
    def shares(self) -> Floats:
        return np.array([self.probabilities.get(t.name, t.probability) for t in self.tiles], float)

    @functools.cached_property
    def _lottery(self) -> Levels:
        """65,536 tickets shared out among the tiles: a lookup is ten times faster than a search."""
        edges = np.cumsum(self.shares) / self.shares.sum()
        return np.searchsorted(edges, (np.arange(1 << 16) + 0.5) / (1 << 16)).astype(np.int8)

    @functools.cached_property
    def bounds(self) -> Ints:
        """``(2, goals, 1)``: each goal's low and high."""
        pairs = [self.ranges.get(goal.statistic, (goal.low, goal.high)) for goal in self.goals]
        closed = [(low, UNBOUNDED if high is None else high) for low, high in pairs]
        return np.array(closed, np.int32).T[..., None].copy()

    @functools.cached_property
    def rows(self) -> dict[str, int]:
        names = [*(goal.statistic for goal in self.goals), "playable", "work"]
        return {name: row for row, name in enumerate(names)}

    @functools.cached_property
    def weights(self) -> Floats:
        return np.array([goal.weight for goal in self.goals], np.float32)

    def grid(self, levels: Levels) -> Grid:
        return Grid(levels, len(self.tiles) + len(self.overlaps))

    def table(self, levels: Levels) -> Ints:
        """``(rows, B)``: what ``measure`` gives, in the order of ``rows``."""
        table = np.zeros((len(self.rows), len(levels)), np.int32)
        measured = {"work": 0, **self.measure(self.grid(levels))}
        for name, row in self.rows.items():
            table[row] = measured[name]
        return table

    def stats(self, levels: ArrayLike) -> "Stats":
        """The statistics of ``(B, height, width)`` levels, each taken as its own start map."""
        tiles = np.asarray(levels)
        if tiles.size and not 0 <= tiles.min() <= tiles.max() < len(self.tiles) + len(
            self.overlaps
        ):
            raise ValueError(f"a tile index must be from 0 to {len(self.tiles) - 1}")
        table = self.table(tiles)
        bounds = self.bounds.repeat(table.shape[1], axis=2)
        for row, goal in enumerate(self.goals):
            if goal.relative:
                bounds[:, row] += table[row]
        return Stats(self, table, bounds)


@attrs.frozen(eq=False)
class Stats(Mapping[str, Ints]):
    """The statistics of ``B`` levels by name, and how they stand to the goals."""

    game: Game
    table: Ints
    """``(rows, B)``, in the order of ``game.rows``."""
    bounds: Ints
    """``(2, goals, B)``: each level's own low and high."""

    def __getitem__(self, statistic: str) -> Ints:
        row: Ints = self.table[self.game.rows[statistic]]
        return row

    def __iter__(self) -> Iterator[str]:
        return (goal.statistic for goal in self.game.goals)

    def __len__(self) -> int:
        return len(self.game.goals)

    def take(self, levels: Ints) -> "Stats":
        return Stats(self.game, self.table.take(levels, 1), self.bounds.take(levels, 2))

    @functools.cached_property
    def gaps(self) -> Ints:
        """``(goals, B)``: how far each statistic is outside its range."""
        values = self.table[: len(self)]
        gaps: Ints = np.maximum(self.bounds[0] - values, values - self.bounds[1])
        return np.maximum(gaps, 0, out=gaps)

    @property
    def playable(self) -> Flags:
        return self["playable"] > 0

    @property
    def passes_win_test(self) -> Flags:
        """gym-pcgrl's test, which a zelda level with a walled-in door can pass."""
        rows = [row for row, goal in enumerate(self.game.goals) if goal.to_win]
        passes: Flags = self.gaps.take(rows, 0).max(0, initial=0) == 0
        return passes

    @property
    def wins(self) -> Flags:
        return self.passes_win_test & self.playable

    @property
    def meets_every_goal(self) -> Flags:
        meets: Flags = (self.gaps.max(0) == 0) & self.playable
        return meets

    def score(self, playable_bonus: float) -> Floats:
        """What searches climb: minus the weighted gaps, plus a bonus while playable."""
        return np.float32(playable_bonus) * self.playable - self.game.weights @ self.gaps.astype(
            np.float32
        )


def require_known(noun: str, given: Mapping[str, object], known: Sequence[str]) -> None:
    for name in given:
        if name not in known:
            raise rlkernel.InputError(
                f"the game has no {noun} {name!r}; {rlkernel.suggest(name, known)}"
            )
