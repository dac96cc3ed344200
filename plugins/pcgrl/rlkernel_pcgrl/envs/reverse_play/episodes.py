"""Episodes of reverse play: edit a room, find its best start, and wall up the floor left unused."""

import attrs
import numpy as np

from rlkernel_pcgrl.arrays import Flags, Floats, Ints, Levels
from rlkernel_pcgrl.batch import LevelBatch
from rlkernel_pcgrl.envs.core.episodes import Episodes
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
class ReversePlay(Episodes):
    """Every level along the way is solved, and has the figures of its best solution."""

    game: SokobanLarge
    budget: int
    pinned: Flags
    """``(B, height, width)``."""
    visits: Ints = attrs.Factory(lambda e: _visits(e.game.solved(e.levels)), takes_self=True)
    """``(B, 2, height, width)``: the solution's ``visits`` and ``first_visit``."""
    rooms: Ints = attrs.Factory(lambda: np.empty(0, np.int8))
    """``(B, candidates, height, width)``: the solver's boards, with no crate or player."""
    inputs: Floats = attrs.Factory(lambda: np.empty(0, np.float32))
    """``(B, candidates, channels)``."""

    def propose(self) -> None:
        """Draw the next step's candidates."""
        boards = BOARD[self.levels]
        self.rooms, self.inputs = candidates.propose(boards, self.pinned, self.visits, self.rng)

    def observe(self) -> Floats:
        values = self.stats.table[: len(self.game.goals)].T.copy()
        short, spare = self.stats.bounds.transpose(0, 2, 1).copy() - values
        parts = [
            self.inputs.reshape(len(self), -1),
            np.log1p(values),
            np.log1p(short.clip(0)),
            short > 0,
            np.arcsinh(spare.clip(max=8)),
            spare < 0,
            4 * self.steps[:, None] / self.step_limit,
            (self.levels != SOLID).sum((1, 2))[:, None] / 10,
            3 * self.stats["work"][:, None] / self.budget,
        ]
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def step(self, actions: Ints) -> LevelBatch:
        """Try a room. It is kept unless its best start is further from the goals than the last."""
        before = self.stats
        levels, solved = self._best_levels(self.rooms[np.arange(len(self)), actions])
        tried = Stats(self.game, self.game.table(levels), before.bounds)
        kept = tried.playable & (tried.score(0) >= before.score(0))
        levels = np.where(kept[:, None, None], levels, self.levels)
        self.visits[kept] = _visits(solved)[kept]
        batch = self.advance(actions, levels, np.where(kept, tried.table, before.table))
        self.propose()
        return attrs.evolve(batch, work=solved.work)

    def search(self) -> Ints:
        """Draw an edit for stochastic hill climbing, with a bias to those that most often help."""
        is_small = self.stats.gaps[self.game.rows["margin"], :, None] > 0
        odds = _KIND_ODDS + _SPAN_ODDS * is_small * self.inputs[..., candidates.SPAN]
        odds += _BLOCK_ODDS * self.inputs[..., candidates.BLOCKS] + self.rng.gumbel(size=odds.shape)
        drawn: Ints = np.where(self.inputs[..., 0], -np.inf, odds).argmax(1)
        return drawn

    def _best_levels(self, rooms: Ints) -> tuple[Levels, Solved]:
        game, rows = self.game, [self.game.rows[name] for name in starts.GOALS]
        bounds = self.stats.bounds[:, rows].transpose(2, 0, 1).copy()
        boards, moves, work, solutions = starts.populate(
            rooms, self.pinned, bounds, game.weights[rows], self.budget, self.rng
        )
        solved = Solved(moves, work, solutions, *pushes.replay(boards, solutions))
        return game.trim(_TILES[boards], solved, keep=self.pinned), solved


def _visits(solved: Solved) -> Ints:
    return np.stack([solved.visits, solved.first_visit], axis=1)
