"""The sokoban problem of gym-pcgrl (Khalifa et al., 2020), with an exact solver."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal

import attrs
import numpy as np
from attrs.validators import gt, le
from numpy.typing import ArrayLike

from rlkernel_pcgrl.arrays import Flags, Ints, Levels
from rlkernel_pcgrl.games.sokoban import solver
from rlkernel_pcgrl.grid import Grid
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.goal import Goal
from rlkernel_pcgrl.rules.statistics import Count, Regions
from rlkernel_pcgrl.rules.tiles import Tile

EMPTY, SOLID, PLAYER, CRATE, TARGET, CRATE_ON_TARGET, PLAYER_ON_TARGET = range(7)
PLAYERS, CRATES = (PLAYER, PLAYER_ON_TARGET), (CRATE, CRATE_ON_TARGET)
TARGETS = (TARGET, CRATE_ON_TARGET, PLAYER_ON_TARGET)
OPEN = (EMPTY, PLAYER, CRATE, *TARGETS)
_OUTLOOK_STATES = 1500
BOARD = np.zeros(7, np.int8)
"""Each tile as a cell of the solvers' boards."""
for _tiles, _bit in [
    ([SOLID], solver.WALL),
    (PLAYERS, solver.PLAYER),
    (CRATES, solver.CRATE),
    (TARGETS, solver.TARGET),
]:
    BOARD[list(_tiles)] += _bit


@attrs.frozen
class Solution:
    answer: Literal["solved", "unsolvable", "undecided"]
    moves: str | None
    """A shortest solution: ``lrud`` for walks and ``LRUD`` for pushes."""
    states: int


@attrs.define(slots=False, kw_only=True)
class Sokoban(Game):
    """A puzzle: push every crate onto a target, in 18 moves or more."""

    size = (5, 5)
    tiles = (
        Tile("empty", ".", 0.45),
        Tile("solid", "#", 0.40, passable=False),
        Tile("player", "P", 0.05),
        Tile("crate", "C", 0.05),
        Tile("target", "T", 0.05),
    )
    overlaps = (Tile("crate-on-target", "*"), Tile("player-on-target", "+"))
    goals: ClassVar[Sequence[Goal]] = (
        Goal("player", 1, 1, of=Count("player"), label="the number of players"),
        Goal("crate", 1, 3, of=Count("crate"), weight=2, label="the number of crates"),
        Goal("target", 1, 3, of=Count("target"), weight=2, label="the number of targets"),
        Goal("ratio", 0, 0, weight=2, label="the difference between crates and targets"),
        Goal("regions", 1, 1, of=Regions(), label="the number of separate regions"),
        Goal("dist-win", 0, 0, weight=0),
        Goal(
            "sol-length",
            18,
            None,
            weight=1,
            to_win=True,
            growing=True,
            label="the shortest solution",
        ),
    )
    presets: ClassVar = {
        "solvability": {
            **dict.fromkeys(["player", "ratio", "dist-win", "sol-length"], 5),
            "crate": 3,
            "target": 3,
            "regions": 10,
        }
    }

    budget: int = attrs.field(default=200_000, validator=[gt(0), le(10**9)])
    """The solver calls a level undecided after this many states."""

    def solve(self, level: ArrayLike) -> Solution:
        """Solve one ``(height, width)`` level with one player and as many crates as targets."""
        levels = np.asarray(level)[None]
        stats = self.grid(levels)
        if stats.count(PLAYERS) != 1 or stats.count(CRATES) != stats.count(TARGETS):
            raise ValueError("the solver needs one player, and as many crates as targets")
        (length,), (states,), moves = self._search(levels)
        if length < 0:
            return Solution(
                "unsolvable" if length == solver.UNSOLVABLE else "undecided",
                None,
                int(states),
            )
        return Solution("solved", "".join(solver.MOVES[move] for move in moves), int(states))

    def _search(self, levels: Levels) -> tuple[Ints, Ints, Ints]:
        return _cached_solve(BOARD[levels].tobytes(), levels.shape, self.budget)

    def measure(self, grid: Grid) -> Mapping[str, ArrayLike]:
        """Measure the levels, and solve those that qualify. Counts include the overlap tiles."""
        player, crate, target = map(grid.count, (PLAYERS, CRATES, TARGETS))
        regions = grid.regions(OPEN)
        tried = (player == 1) & (crate == target) & (crate > 0) & (regions == 1)
        length, work = np.full(len(tried), solver.UNSOLVABLE), np.zeros(len(tried))
        if tried.any():
            length[tried], work[tried], _ = self._search(grid.levels[tried])
        _, height, width = grid.levels.shape
        # Stands in for the estimate at which gym-pcgrl's own search happens to give up.
        unsolved = crate * (width + height) // 2
        return {
            "player": player,
            "crate": crate,
            "target": target,
            "ratio": abs(crate - target),
            "regions": regions,
            "dist-win": np.where(tried, unsolved * (length < 0), width * height * (width + height)),
            "sol-length": np.maximum(length, 0),
            "playable": length >= 0,
            "work": work,
        }

    def planes(self, grid: Grid) -> list[ArrayLike]:
        """Return features of how a crate on each cell could move, and its distances in pushes."""
        walls = neighbours(grid.levels == SOLID, outside=True)
        across, along = ~(walls[0] | walls[1]), ~(walls[2] | walls[3])
        planes: list[ArrayLike] = [across | along, across & along]
        for start in (solver.CRATE, solver.TARGET):
            pushes = solver.pushes(BOARD[grid.levels], start)
            planes += [pushes >= 0, np.minimum(pushes + 1, 12) / 4]
        planes += [sum(neighbours(grid.levels == tile, outside=False)) for tile in (CRATE, TARGET)]
        return planes

    def outlook(self, grid: Grid) -> list[ArrayLike]:
        """Return look-ahead features: the longest solution that adding one target could give.

        A crate and its target take two edits, and without this the first would be made blind.
        """
        player, crate, target = map(grid.count, (PLAYER, CRATE, TARGET))
        nearly = (
            (player == 1) & (crate == target + 1) & (crate <= self.bounds[1, self.rows["crate"]])
        )
        moves = np.zeros(len(nearly))
        moves[nearly] = solver.best_last_target(BOARD[grid.levels[nearly]], _OUTLOOK_STATES)
        return [np.minimum(moves, 36) / 12, moves >= self.bounds[0, self.rows["sol-length"]]]

    def _qualifies(self, stats: Mapping[str, int]) -> bool:
        """Whether the solver runs on a level with these statistics."""
        return (
            stats["player"] == stats["regions"] == 1 and not stats["ratio"] and stats["crate"] > 0
        )

    def details(self, level: Levels, stats: Mapping[str, int]) -> dict[str, Any]:
        if not self._qualifies(stats):
            return {"solver": "not-run", "solution": None}
        solution = self.solve(level)
        details: dict[str, Any] = {"solver": solution.answer, "solution": solution.moves}
        if solution.answer == "unsolvable":
            details["faults"] = ["no sequence of moves solves it"]
        elif solution.answer == "undecided":
            details["faults"] = [f"the solver gave up after {solution.states:,} states"]
            details |= {"playable": None, "win": None}
        return details


@functools.lru_cache(maxsize=1)
def _cached_solve(boards: bytes, shape: tuple[int, ...], budget: int) -> tuple[Ints, Ints, Ints]:
    """Solve with a cache, since checking a level asks for its statistics and then its moves."""
    return solver.solve(np.frombuffer(boards, np.int8).reshape(shape).copy(), budget)


def neighbours(cells: Flags, *, outside: bool) -> list[Flags]:
    """Return each cell's neighbour to the left, right, top and bottom."""
    batch, height, width = cells.shape
    padded = np.full((batch, height + 2, width + 2), outside)
    padded[:, 1:-1, 1:-1] = cells
    return [padded[:, 1:-1, :-2], padded[:, 1:-1, 2:], padded[:, :-2, 1:-1], padded[:, 2:, 1:-1]]
