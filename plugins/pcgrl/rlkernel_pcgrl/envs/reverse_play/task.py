"""The env component ``reverse_play``."""

from collections.abc import Sequence
from typing import ClassVar

import attrs
import numpy as np
from attrs.validators import gt

import rlkernel
from rlkernel_pcgrl.arrays import Ints, Levels
from rlkernel_pcgrl.envs.core.candidates import CandidateTask
from rlkernel_pcgrl.envs.core.rollouts import Baseline, play
from rlkernel_pcgrl.envs.core.task import Layout, Ranges
from rlkernel_pcgrl.envs.reverse_play import candidates
from rlkernel_pcgrl.envs.reverse_play.episodes import ReversePlay
from rlkernel_pcgrl.games.sokoban import CRATE, CRATE_ON_TARGET, PLAYER, SOLID, TARGET
from rlkernel_pcgrl.games.sokoban.large import SokobanLarge
from rlkernel_pcgrl.rules.tiles import FREE


@attrs.frozen(kw_only=True)
class ReversePlayTask(CandidateTask):
    """Make Sokoban levels by editing a room, and playing it backwards from the solved state."""

    unsteered_share: ClassVar = 0.5

    max_edits: int = attrs.field(default=80, validator=gt(0))
    """An episode ends after trying this many edits, if it has not met every goal by then."""
    budget: int = attrs.field(default=4000, validator=gt(0))
    """Each room is played backwards for this many positions. More allow harder levels, slowly."""

    @property
    def _game(self) -> SokobanLarge:
        if not isinstance(self.rules, SokobanLarge):
            raise rlkernel.InputError(
                "reverse play needs the game sokoban-large, or a subclass of SokobanLarge"
            )
        return self.rules

    @property
    def layout(self) -> Layout:
        sizes = {"groups": (candidates.COUNT,), "channels": candidates.INPUTS}
        return Layout("candidates", sizes | {"level_inputs": 5 * len(self._game.goals) + 3})

    def start(
        self, sketches: Levels, rng: np.random.Generator, targets: Sequence[Ranges] = ()
    ) -> ReversePlay:
        bounds = self.draw_bounds(sketches, rng, targets)
        low, high = bounds[:, self._game.rows["crates"]]
        drawn = np.count_nonzero(sketches == TARGET, axis=(1, 2))
        free = np.count_nonzero(sketches == FREE, axis=(1, 2))
        fewest, most = np.maximum(low, drawn).clip(1), np.minimum(high, drawn + free - 1)
        if np.isin(sketches, (PLAYER, CRATE)).any():
            raise rlkernel.InputError(
                "reverse play decides where the crates and the player start, "
                "so a sketch may pin only walls, floor and targets"
            )
        if (fewest > most).any():
            row = np.argmax(fewest > most)
            raise rlkernel.InputError(
                f"that is impossible: {drawn[row]} pinned targets and {free[row]} free cells "
                f"do not suit {low[row]} to {high[row]} crates"
            )
        # Each crate makes the solver several times slower, so an open range gets few.
        crates = rng.integers(fewest, np.minimum(most, fewest + 2), endpoint=True)
        levels = _solved_levels(sketches, crates - drawn, rng)
        episodes = ReversePlay(
            game=self._game,
            rng=rng,
            levels=levels,
            stats=self.start_stats(levels, bounds),
            pinned=sketches != FREE,
            step_limit=self.max_edits,
            budget=self.budget,
        )
        episodes.propose()
        return episodes

    def baselines(self) -> dict[str, Baseline]:
        search = Baseline(lambda start: play(start, ReversePlay.search))
        return super().baselines() | {"search": search}


def _solved_levels(sketches: Levels, missing: Ints, rng: np.random.Generator) -> Levels:
    """Fill ``(B, height, width)`` sketches with wall, crates on their targets, and the player.

    Each of the ``(B,)`` missing targets tends to lie beside another, as designers group them.
    """
    levels = sketches.reshape(len(sketches), -1).copy()
    levels[levels == TARGET] = CRATE_ON_TARGET
    y, x = np.indices(sketches.shape[1:]).reshape(2, -1)
    grouping = rng.choice([1.0, 3.0, 8.0], (len(levels), 1))
    distance = np.full(levels.shape, sum(sketches.shape[1:]))  # From the nearest target.
    for row, cell in np.argwhere(levels == CRATE_ON_TARGET):
        distance[row] = np.minimum(distance[row], abs(y - y[cell]) + abs(x - x[cell]))
    for turn in range(missing.max() + 1):
        # Gumbel noise makes the greatest a draw from the softmax.
        odds = rng.gumbel(size=levels.shape) - grouping * distance
        cells = np.where(levels == FREE, odds, -np.inf).argmax(1)
        (rows,) = np.nonzero(missing >= turn)
        levels[rows, cells[rows]] = np.where(missing[rows] > turn, CRATE_ON_TARGET, PLAYER)
        distance = np.minimum(distance, abs(y - y[cells, None]) + abs(x - x[cells, None]))
    levels[levels == FREE] = SOLID
    return levels.reshape(sketches.shape)
