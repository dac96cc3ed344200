"""Sokoban at the size that people play, with difficulty measured in pushes and changes of crate."""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import attrs
import numpy as np
from attrs.validators import gt, le
from numpy.typing import ArrayLike

import rlkernel
from rlkernel_pcgrl.arrays import Flags, Ints, Levels
from rlkernel_pcgrl.games.sokoban import (
    BOARD,
    CRATES,
    EMPTY,
    PLAYERS,
    SOLID,
    TARGET,
    TARGETS,
    Sokoban,
    neighbours,
    pushes,
)
from rlkernel_pcgrl.games.sokoban.positions import MAX_CRATES, MAX_WIDTH
from rlkernel_pcgrl.grid import Grid
from rlkernel_pcgrl.rules.goal import Goal
from rlkernel_pcgrl.rules.statistics import NO_VALUE, Count

_STATES_PER_POSITION = 4  # So that a budget takes about as much memory as in the game sokoban.


class Solved(NamedTuple):
    """The best solutions of ``B`` levels. A level that has none has no pushes and no visits."""

    moves: Ints
    """``(B,)``, or negative: the solver's ``UNSOLVABLE`` or ``UNDECIDED``."""
    work: Ints
    solutions: Ints
    """``(B, most moves)`` indices into the solver's ``MOVES``, and then -1."""
    pushes: Ints
    changes: Ints
    visits: Ints
    """``(B, height, width)``: how often the player steps on each cell."""
    first_visit: Ints
    """``(B, height, width)``: the move on which it first does, or -1."""


@attrs.define(slots=False, kw_only=True)
class SokobanLarge(Sokoban):
    """A puzzle of three or four crates and 25 pushes or more, with no useless floor.

    Its figures are those of the best solution: the one with the fewest pushes, then the fewest
    changes of crate, and then the fewest moves. A subclass may add goals that have ``of``.
    """

    size = (10, 10)
    env = "reverse_play"
    goals = (
        Goal(
            "players", 1, 1, of=Count(["player", "player-on-target"]), label="the number of players"
        ),
        Goal("crates", 3, 4, of=Count(["crate", "crate-on-target"]), label="the number of crates"),
        Goal("unmatched", 0, 0, weight=3, label="the difference between crates and targets"),
        Goal(
            "on-target",
            0,
            0,
            of=Count(["crate-on-target", "player-on-target"]),
            label="the number of targets that start covered",
        ),
        Goal("openings", 2, None, weight=3, label="the number of possible first pushes"),
        Goal("margin", 0, 2, weight=3, label="the number of rows and columns with no floor"),
        Goal("useless-floor", 0, 0, label="the floor that the solution does not touch"),
        Goal("moves", 0, None, weight=0.25, label="the number of moves"),
        Goal("crate-changes", 8, None, weight=2, label="the number of changes of crate"),
        Goal("pushes", 25, None, growing=True, label="the number of pushes"),
    )
    presets: ClassVar = {}

    budget: int = attrs.field(default=2_000_000, validator=[gt(0), le(10**9)])
    """The solver calls a level undecided after a quarter as many positions."""
    _last: tuple[Levels, Solved] | None = attrs.field(
        default=None, init=False, eq=False, repr=False
    )

    def solved(self, levels: Levels) -> Solved:
        """Solve ``(B, height, width)`` levels, or recall the answer if they were the last."""
        if self._last is None or not np.array_equal(self._last[0], levels):
            grid, boards = self.grid(levels), BOARD[levels]
            players, crates, targets = map(grid.count, (PLAYERS, CRATES, TARGETS))
            _check_fit(levels.shape[2], targets.max(initial=0))
            qualifies = (players == 1) & (crates == targets) & (crates > 0)
            found = pushes.solve(boards, qualifies, self.budget // _STATES_PER_POSITION)
            self._last = levels.copy(), Solved(*found, *pushes.replay(boards, found[2]))
        return self._last[1]

    def trim(self, levels: Levels, solved: Solved, keep: Flags) -> Levels:
        """Wall up the useless floor of ``(B, height, width)`` levels, but for the cells to keep."""
        trimmed = np.where(_useless(levels, solved) & ~keep, np.int8(SOLID), levels)
        self._last = trimmed.copy(), solved  # The solver would find the same solutions again.
        return trimmed

    def measure(self, grid: Grid) -> Mapping[str, ArrayLike]:
        solved, walls = self.solved(grid.levels), grid.levels == SOLID
        own = {goal.statistic: goal.of.measure(self.legend, grid) for goal in self.goals if goal.of}
        return {name: values.clip(0) for name, values in own.items()} | {
            "unmatched": abs(grid.count(CRATES) - grid.count(TARGETS)),
            "openings": _openings(grid),
            "margin": walls.all(1).sum(1) + walls.all(2).sum(1),
            "useless-floor": _useless(grid.levels, solved).sum((1, 2)),
            "moves": solved.moves.clip(0),
            "crate-changes": solved.changes,
            "pushes": solved.pushes,
            "playable": np.min([solved.moves, *own.values()], axis=0) > NO_VALUE,
            "work": solved.work,
        }

    def outlook(self, grid: Grid) -> list[ArrayLike]:
        return []

    def _search(self, levels: Levels) -> tuple[Ints, Ints, Ints]:
        solved = self.solved(levels)
        return solved.moves, solved.work, solved.solutions[-1]

    def _qualifies(self, stats: Mapping[str, int]) -> bool:
        return stats["players"] == 1 and stats["crates"] > 0 and not stats["unmatched"]


def _check_fit(width: int, targets: int) -> None:
    """Refuse a level that does not fit the solver's words."""
    if width > MAX_WIDTH or targets > MAX_CRATES:
        raise rlkernel.InputError(
            f"sokoban-large takes levels up to {MAX_WIDTH} cells wide, with up to {MAX_CRATES} "
            f"targets; this one is {width} wide, with {targets}"
        )


def _openings(grid: Grid) -> Ints:
    """Count the pushes that the player can walk up to and make, whether they are good or not."""
    walkable = (EMPTY, TARGET, *PLAYERS)
    free, crates = grid.holds(walkable), grid.holds(CRATES)
    area = free & (grid.distances(grid.holds(PLAYERS), walkable) >= 0)
    left, right, above, below = neighbours(free, outside=False)
    sides = zip(neighbours(area, outside=False), (right, left, below, above), strict=True)
    counts: Ints = np.sum([crates & behind & ahead for behind, ahead in sides], axis=(0, 2, 3))
    return counts


def _useless(levels: Levels, solved: Solved) -> Flags:
    """Find the floor that a solution does not touch. The player follows a crate over any floor."""
    useless: Flags = (levels == EMPTY) & (solved.visits == 0) & (solved.moves >= 0)[:, None, None]
    return useless
