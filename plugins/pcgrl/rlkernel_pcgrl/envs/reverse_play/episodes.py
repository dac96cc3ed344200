"""Episodes of reverse play: edit a room, find its best start, and wall up the floor left unused."""

from typing import Self

import attrs
import numpy as np

from rlkernel_pcgrl.arrays import Flags, Floats, Ints, Levels
from rlkernel_pcgrl.batch import LevelBatch
from rlkernel_pcgrl.envs.core.episodes import CandidateEpisodes, Layout
from rlkernel_pcgrl.envs.reverse_play import candidates, starts
from rlkernel_pcgrl.games.sokoban import BOARD, SOLID, pushes
from rlkernel_pcgrl.games.sokoban.large import SokobanLarge, Solved
from rlkernel_pcgrl.rules.game import Stats

_TILES = np.zeros(BOARD.max() + 1, np.int8)
_TILES[BOARD] = np.arange(len(BOARD))
_KIND_ODDS = np.log(np.resize([4, 4, 2, 1, 1], candidates.COUNT))
_SPAN_ODDS, _BLOCK_ODDS = 4.0, -1.0
"""The log odds of search's choices: the best of the few that were tried at 10 × 10."""


@attrs.define(eq=False, kw_only=True)
class ReversePlay(CandidateEpisodes):
    """Every level along the way is solved, and has the figures of its best solution."""

    game: SokobanLarge
    budget: int
    pinned: Flags
    """``(B, height, width)``."""
    visits: Ints
    """``(B, 2, height, width)``: the solution's ``visits`` and ``first_visit``."""
    rooms: Ints
    """``(B, candidates, height, width)``: the solver's boards, with no crate or player."""
    inputs: Floats
    """``(B, candidates, channels)``."""

    @classmethod
    def start(
        cls,
        game: SokobanLarge,
        levels: Levels,
        pinned: Flags,
        bounds: Ints,
        rng: np.random.Generator,
        *,
        edit_limit: int,
        budget: int,
    ) -> Self:
        visits = _visits(game.solved(levels))
        rooms, inputs = candidates.propose(BOARD[levels], pinned, visits, rng)
        return cls(
            game=game,
            rng=rng,
            edit_limit=edit_limit,
            levels=levels,
            table=game.table(levels).T.copy(),
            bounds=bounds,
            steps=np.zeros(len(levels), np.int32),
            budget=budget,
            pinned=pinned,
            visits=visits,
            rooms=rooms,
            inputs=inputs,
        )

    @staticmethod
    def layout(game: SokobanLarge) -> Layout:
        return Layout((candidates.COUNT,), candidates.INPUTS, 5 * len(game.goals) + 3)

    def observe(self) -> Floats:
        values = self.table[:, : len(self.game.goals)]
        short, spare = self.bounds[:, 0] - values, self.bounds[:, 1] - values
        parts = [
            self.inputs.reshape(len(self), -1),
            np.log1p(values),
            np.log1p(short.clip(0)),
            short > 0,
            np.arcsinh(spare.clip(max=8)),
            spare < 0,
            4 * self.steps[:, None] / self.edit_limit,
            (self.levels != SOLID).sum((1, 2))[:, None] / 10,
            3 * self.table[:, [self.game.rows["work"]]] / self.budget,
        ]
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def step(self, actions: Ints) -> LevelBatch:
        """Try a room. It is kept unless its best start is further from the goals than the last."""
        previous, before = self.levels, self.stats
        levels, solved = self._best_levels(self.rooms[np.arange(len(self)), actions])
        tried = Stats(self.game, self.game.table(levels), before.bounds)
        kept = tried.playable & (tried.score(0) >= before.score(0))
        self.levels = np.where(kept[:, None, None], levels, previous)
        self.table[kept], self.visits[kept] = tried.table.T[kept], _visits(solved)[kept]
        boards = BOARD[self.levels]
        self.rooms, self.inputs = candidates.propose(boards, self.pinned, self.visits, self.rng)
        self.steps += 1
        after = self.stats
        return LevelBatch(
            levels=self.levels.copy(),
            previous_levels=previous,
            stats=after,
            previous_stats=before,
            changed=(self.levels != previous).any((1, 2)),
            ended=after.meets_every_goal | (self.steps >= self.edit_limit),
            actions=actions,
            work=solved.work,
        )

    def search(self) -> Ints:
        """Draw an edit for stochastic hill climbing, with a bias to those that most often help."""
        is_small = self.stats.gaps[self.game.rows["margin"], :, None] > 0
        odds = _KIND_ODDS + _SPAN_ODDS * is_small * self.inputs[..., candidates.SPAN]
        odds += _BLOCK_ODDS * self.inputs[..., candidates.BLOCKS] + self.rng.gumbel(size=odds.shape)
        drawn: Ints = np.where(self.inputs[..., 0], -np.inf, odds).argmax(1)
        return drawn

    def _best_levels(self, rooms: Ints) -> tuple[Levels, Solved]:
        game, rows = self.game, [self.game.rows[name] for name in starts.GOALS]
        boards, moves, work, solutions = starts.populate(
            rooms, self.pinned, self.bounds.take(rows, 2), game.weights[rows], self.budget, self.rng
        )
        solved = Solved(moves, work, solutions, *pushes.replay(boards, solutions))
        return game.trim(_TILES[boards], solved, keep=self.pinned), solved


def _visits(solved: Solved) -> Ints:
    return np.stack([solved.visits, solved.first_visit], axis=1)
