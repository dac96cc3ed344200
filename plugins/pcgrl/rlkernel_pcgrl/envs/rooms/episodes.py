"""The dynamics of the env ``rooms``. An edit is kept unless it makes the level worse."""

from typing import Self

import attrs
import numpy as np

from rlkernel_pcgrl.arrays import Flags, Floats, Ints, Levels
from rlkernel_pcgrl.batch import LevelBatch
from rlkernel_pcgrl.dungeon.layout import Lattice
from rlkernel_pcgrl.envs.core.episodes import PLAYABLE_BONUS
from rlkernel_pcgrl.envs.core.polishing import PolishedEpisodes
from rlkernel_pcgrl.envs.rooms import edits, features, graphs
from rlkernel_pcgrl.envs.rooms.drafts import Drafts, Pins
from rlkernel_pcgrl.envs.rooms.forecasts import Survey
from rlkernel_pcgrl.envs.rooms.painting import paint
from rlkernel_pcgrl.envs.rooms.starts import Starter
from rlkernel_pcgrl.rules.game import Stats

_LOCKED_ROOM = 0.2
"""In forecasts, the cost of each room that is locked away, beyond that of being unplayable."""
_MISPLACED = 0.5
"""To search, the cost of each item in a room with too many exits."""
_TEMPERATURE = 0.02
"""Search takes a candidate with the softmax of its forecast gain over this."""


@attrs.define(eq=False, kw_only=True)
class RoomEpisodes(PolishedEpisodes):
    """Each array of the drafts is ``(B, 1 + COUNT, ...)``: a floor's own, then its candidates'."""

    starter: Starter
    sketches: Levels
    rooms: Flags
    links: Ints
    items: Ints
    drawings: Ints
    needed: Flags
    barred: Flags
    pinned_links: Ints
    pinned_items: Ints
    space: Ints

    @classmethod
    def of(
        cls,
        drafts: Drafts,
        pins: Pins,
        sketches: Levels,
        levels: Levels,
        stats: Stats,
        starter: Starter,
        step_limit: int,
        rng: np.random.Generator,
    ) -> Self:
        copies = drafts[np.arange(len(drafts))[:, None].repeat(1 + edits.COUNT, 1)]
        episodes = cls(
            rng=rng,
            levels=levels,
            stats=stats,
            step_limit=step_limit,
            starter=starter,
            sketches=sketches.copy(),
            rooms=copies.rooms,
            links=copies.links,
            items=copies.items,
            drawings=copies.drawings,
            needed=pins.needed,
            barred=pins.barred,
            pinned_links=pins.links,
            pinned_items=pins.items,
            space=pins.space,
        )
        episodes._propose()
        return episodes

    @property
    def drafts(self) -> Drafts:
        lattice = Lattice.of(self.levels.shape[1:], self.starter.library.shape)
        return Drafts(lattice, self.rooms, self.links, self.items, self.drawings)

    @property
    def pins(self) -> Pins:
        return Pins(self.needed, self.barred, self.pinned_links, self.pinned_items, self.space)

    def step(self, actions: Ints) -> LevelBatch:
        self.spend_polish(1)
        library, pins = self.starter.library, self.pins
        before, after = self.drafts[:, 0], self.drafts[np.arange(len(self)), 1 + actions]
        cells = _differing(before, after)
        (rows,) = np.nonzero(_allowed(Survey(after, library), pins) & cells.any(1))
        levels, table = self.levels.copy(), self.stats.table.copy()
        if len(rows):
            tried = levels[rows]
            for level, row in zip(tried, rows, strict=True):
                parts = cells[row], after[row], self.sketches[row], pins[row]
                level[:] = paint(level, *parts, library, self.rng)
            old = self.stats.take(rows)
            new = attrs.evolve(old, table=library.game.table(tried))
            rises = old.score(PLAYABLE_BONUS) - new.score(PLAYABLE_BONUS)
            is_kept = self.with_taste(rises, rows, tried, new) <= 0
            kept = rows[is_kept]
            levels[kept], table[:, kept] = tried[is_kept], new.table[:, is_kept]
            self.drafts[kept, 0] = after[kept]
        batch = self.advance(actions, levels, table)
        self._propose()
        return batch

    def _propose(self) -> None:
        editor = edits.Editor(self.starter.library, self.starter.adjustable, self.rng)
        rows, candidates = self._order(edits.COUNT)
        self.drafts[rows, 1 + candidates] = edits.propose(self.drafts[:, 0], editor)

    def _order(self, count: int) -> tuple[Ints, Ints]:
        """Return the rows and columns that list every episode's first draft, then its second."""
        columns, rows = np.divmod(np.arange(count * len(self)), len(self))
        return rows, columns

    def _forecast(self) -> tuple[Survey, Stats, Floats, Flags]:
        """Survey the floors and their candidates.

        Also return the candidates' statistics, their ``(COUNT, B)`` gains, and which are allowed.
        """
        (rows, columns), count, now = self._order(1 + edits.COUNT), len(self), self.stats
        survey = Survey(self.drafts[rows, columns], self.starter.library)
        # A playable floor's own measures correct the forecasts that are only estimates.
        errors = (now.table[: len(now)] - survey.forecasts[:, :count]) * now.playable
        values = (survey.forecasts + errors[:, rows]).clip(0)
        table = np.vstack([values, survey.locked_out == 0, 0 * rows])
        stats = Stats(now.game, table, now.bounds[..., rows])
        scores = (stats.score(PLAYABLE_BONUS) - _LOCKED_ROOM * survey.locked_out).reshape(-1, count)
        allowed = _allowed(survey, self.pins[rows])
        allowed &= _differing(survey.drafts[rows], survey.drafts).any(1)
        forecast = stats.take(np.arange(count, len(rows)))
        return survey, forecast, scores[1:] - scores[0], allowed.reshape(-1, count)[1:]

    def inputs(self) -> tuple[Floats, Floats]:
        """Return the ``(B, COUNT, channels)`` inputs of the candidates, and those of the floors."""
        survey, forecast, gains, allowed = self._forecast()
        return features.observe(survey, self.stats, forecast, gains, allowed, self.progress())

    def observe(self) -> Floats:
        candidates, floors = self.inputs()
        return np.concatenate([candidates.reshape(len(self), -1), floors], 1, dtype=np.float32)

    def search(self) -> Ints:
        """Choose the candidates with the best forecasts, and among equals at random."""
        survey, _, gains, allowed = self._forecast()
        misplaced = survey.misplaced(np.tile(self.stats.bounds[1], 1 + edits.COUNT))
        gains -= _MISPLACED * misplaced.reshape(-1, len(self))[1:]
        odds = gains / _TEMPERATURE + self.rng.gumbel(size=gains.shape)
        return np.asarray(np.where(allowed, odds, -np.inf).argmax(0))


def _differing(before: Drafts, after: Drafts) -> Flags:
    """Return the ``(N, cells)`` cells that must be painted anew."""
    cells: Flags = (before.rooms != after.rooms) | (before.items != after.items).any(2)
    cells |= (before.links != after.links) @ before.lattice.bits > 0
    cells |= before.drawings != after.drawings
    return cells


def _allowed(survey: Survey, pins: Pins) -> Flags:
    """Return which drafts are in one piece, and keep their pins."""
    is_whole: Flags = ((survey.depths < graphs.FAR) == survey.drafts.rooms).all(1)
    return is_whole & pins.allow(survey.drafts, survey.library)
