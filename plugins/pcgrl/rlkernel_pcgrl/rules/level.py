"""One level, with its statistics and the result of checking it against its game."""

import os
from collections.abc import Iterator, Sequence
from typing import Any, Self

import attrs
import numpy as np

from rlkernel_pcgrl.arrays import Ints, Levels
from rlkernel_pcgrl.rules.artwork import Artwork
from rlkernel_pcgrl.rules.game import Game, Stats
from rlkernel_pcgrl.rules.statistics import UNBOUNDED

_MOST_NAMED = 5


@attrs.frozen(eq=False)
class Level:
    game: Game = attrs.field(repr=False)
    map: Levels
    """``(height, width)`` tile indices."""
    stats: dict[str, int]
    playable: bool | None
    """``None`` if a solver could not decide."""
    win: bool | None
    """gym-pcgrl's win test; ``None`` if it is undecided, or needs a start map that is unknown."""
    meets_every_goal: bool | None
    faults: list[str]
    """What is wrong with it, in words."""
    details: dict[str, Any]
    """The game's own additions: for sokoban, ``solver`` and ``solution``."""
    start: Levels | None = attrs.field(default=None, repr=False)
    """The map that a generated level was edited from."""
    edits: Ints = attrs.field(default=np.zeros((0, 2), int), repr=False)
    """``(n, 2)``: the row-major cell and the tile of each edit, in turn."""
    inputs: Sequence[os.PathLike[str]] = attrs.field(default=(), repr=False)
    """The files and the run that it was read or made from, which no output may replace."""
    art: Artwork | None = attrs.field(default=None, repr=False)
    """The level in the layers of ``game.project``, if it was made in them."""

    @classmethod
    def from_stats(cls, tiles: Levels, stats: Stats, row: int, *, start_known: bool = True) -> Self:
        """Build the checked level for ``tiles``, which is level ``row`` of ``stats``."""
        game, stats = stats.game, stats.take(np.array([row]))
        values = {name: int(stats[name][0]) for name in stats}
        verdict: dict[str, Any] = {
            "playable": bool(stats.playable[0]),
            "win": bool(stats.passes_win_test[0]),
            "meets_every_goal": bool(stats.meets_every_goal[0]),
        }
        if not start_known and any(goal.relative for goal in game.goals):
            verdict |= {"win": None, "meets_every_goal": None}
        details = game.details(tiles, values)
        verdict |= {key: details.pop(key) for key in verdict.keys() & details.keys()}
        faults = [*details.pop("faults", []), *_missed_goals(stats, start_known)]
        if game.stranding and stats.stranded[0]:
            (cells,) = game.stranding.cells(game.grid(tiles[None]))
            names = [game.legend.names[tile] for tile in tiles[cells]]
            lost = zip(names, *np.nonzero(cells), strict=True)
            faults += first_few([f"the {name} at {x}, {y} is out of reach" for name, y, x in lost])
        return cls(game, tiles, values, faults=faults, details=details, **verdict)

    def unplayable(self, faults: Sequence[str]) -> Self:
        """Return the level with faults that its map does not show, and that keep it from play."""
        flags: dict[str, Any] = dict.fromkeys(["playable", "win", "meets_every_goal"], False)
        return attrs.evolve(self, faults=[*faults, *self.faults], **flags)

    @property
    def headline(self) -> str:
        """The statistic of the game's last goal, with its value."""
        name = self.game.goals[-1].statistic
        return f"{name} {self.stats[name]}"

    @property
    def route(self) -> Ints:
        """``(n, 2)``: the row and column after each move of a shortest way through, if any."""
        way, grid, legend = self.game.main_route, self.game.grid(self.map[None]), self.game.legend
        if way is None or not way.complete(legend, grid)[0]:
            return np.zeros((0, 2), int)
        (cells,) = grid.player.paths(list(way.legs(legend)))
        return np.stack(np.divmod(cells, self.map.shape[1]), axis=1)

    def after(self, edits: int) -> Levels:
        """Return the map as it was after this many edits."""
        tiles = (self.map if self.start is None else self.start).copy()
        tiles.put(*self.edits[:edits].T)
        return tiles

    def verdict(self) -> dict[str, Any]:
        """Return the statistics, flags and faults as a JSON-compatible dict, without the map."""
        flags = {name: getattr(self, name) for name in ("playable", "win", "meets_every_goal")}
        return {"stats": self.stats, **flags, **self.details, "faults": self.faults}


def first_few(faults: list[str]) -> list[str]:
    """Shorten a list of faults of one kind, of which a large level may have hundreds."""
    more = len(faults) - _MOST_NAMED
    return faults if more <= 1 else [*faults[:_MOST_NAMED], f"and {more:,} more like these"]


def _missed_goals(stats: Stats, start_known: bool) -> Iterator[str]:
    for row, goal in enumerate(stats.game.goals):
        value, (low, high) = stats.table[row, 0], stats.bounds[:, row, 0]
        # Paths and solutions are measured only on playable levels; elsewhere they mean nothing.
        is_path = (goal.of and goal.of.partial) or (goal.to_win and goal.high is None)
        unmeasured = is_path and not stats.playable[0]
        if (
            low <= value <= high
            or not goal.weight
            or unmeasured
            or (goal.relative and not start_known)
        ):
            continue
        wanted = (
            low if low == high else f"{low} or more" if high >= UNBOUNDED else f"{low} to {high}"
        )
        yield f"{goal.label or goal.statistic} is {value}, and should be {wanted}"
