"""The dynamics of the env ``pcgrl``: each step writes at most one tile."""

from collections.abc import Sequence
from typing import Any, Self

import attrs
import numpy as np

from rlkernel_pcgrl.arrays import Flags, Floats, Ints, Levels, compiled
from rlkernel_pcgrl.batch import LevelBatch
from rlkernel_pcgrl.envs.core.episodes import PLAYABLE_BONUS
from rlkernel_pcgrl.envs.core.polishing import PolishedEpisodes
from rlkernel_pcgrl.envs.core.task import Ranges
from rlkernel_pcgrl.envs.tiles import action_features, edits, features, observations
from rlkernel_pcgrl.envs.tiles.options import TileOptions
from rlkernel_pcgrl.envs.tiles.representations import representation
from rlkernel_pcgrl.rules.game import Stats

_WIDE_CELLS = 20_000  # Levels played at once, times their cells: the policy's work stays in cache.
_CURSOR_CELLS = 1 << 22  # Narrow and turtle read few cells, but keep the inputs of all.


@attrs.define(eq=False, kw_only=True)
class TileEpisodes(PolishedEpisodes):
    task: TileOptions
    cursor: Ints
    """``(B,)`` row-major cell numbers."""
    changes: Ints
    heatmap: Ints
    """``(B, cells)``: how often each cell has changed."""
    stale: Flags
    """``(B,)``: the level has changed since ``inputs`` was computed."""
    inputs: Sequence[Floats] | None = None
    """What a cursor's view is read from, kept here for levels that stay the same."""
    reset_pool: dict[str, Ints] | None = None
    """Start maps for later episodes: drawing and measuring a few at each step is far slower."""
    pinned: Flags | None = None
    """``(B, cells)``: the cells that no action changes."""

    @classmethod
    def start(
        cls,
        task: TileOptions,
        levels: Levels,
        rng: np.random.Generator,
        targets: Sequence[Ranges] = (),
    ) -> Self:
        count, cursor = len(levels), rng.integers(task.cells, size=len(levels))
        return cls(
            task=task,
            rng=rng,
            levels=levels.astype(np.int8),
            stats=task.start_stats(levels, task.draw_bounds(levels, rng, targets)),
            step_limit=task.step_limit,
            polish=task.polish,
            cursor=cursor,
            changes=np.zeros(count, np.int32),
            heatmap=np.zeros((count, task.cells), np.int16),
            stale=np.ones(count, bool),
        )

    @classmethod
    def at_random(
        cls, task: TileOptions, count: int, rng: np.random.Generator, *, first: bool = False
    ) -> Self:
        """Start on random maps. ``first`` is as in ``Game.start_maps``."""
        return cls.start(task, task.rules.start_maps(rng, (count, *task.shape), first=first), rng)

    def observe(self) -> Any:
        """Return an array, or for ``raw`` a dict of them."""
        task, levels, cursor = self.task, self.levels, self.cursor
        if task.observation == "raw":
            return observations.raw(task, levels, cursor, self.heatmap)
        if task.observation == "onehot":
            return observations.onehot(task, levels, cursor)
        if task.representation == "wide":
            seen = features.wide_view(task, levels, self.stats, self.pinned)
        elif task.observation == "action_features":
            known = action_features.Survey(*self._cached_inputs())
            seen = action_features.view(task, known, cursor, 1 - self.steps / self.step_limit)
        else:
            seen = features.cursor_view(task, levels, self.stats, cursor, *self._cached_inputs())
        seen[:, -1] = 1 - self.changes.astype(np.float32) / task.max_changes
        return seen

    def _cached_inputs(self) -> Sequence[Floats]:
        """Return ``_inputs`` of all rows, computing only those of edited levels."""
        (stale,) = self.stale.nonzero()
        if self.inputs is None:
            self.inputs = self._inputs(np.arange(len(self)))
        elif len(stale):
            for kept, fresh in zip(self.inputs, self._inputs(stale), strict=True):
                kept[stale] = fresh
        self.stale[:] = False
        return self.inputs

    def _inputs(self, rows: Ints) -> Sequence[Floats]:
        task, levels, stats = self.task, self.levels[rows], self.stats.take(rows)
        if task.observation == "features":
            return features.parts(task, levels, stats)
        pinned = None if self.pinned is None else self.pinned[rows]
        return action_features.survey(task, levels, stats, self.heatmap[rows], pinned)

    def step(self, actions: Ints) -> LevelBatch:
        cells, tiles, self.cursor = representation(self.task).apply(actions, self.cursor, self.rng)
        if self.pinned is not None:
            tiles = np.where(self.pinned[np.arange(len(self)), cells], -1, tiles)
        if self.polish:
            self.spend_polish(1)
            (rows,) = np.nonzero(self.is_complete() & (tiles >= 0))
            polishing = rows, cells[rows], tiles[rows]
            tiles = np.where(self.is_complete(), -1, tiles)
        levels, changed, edited = _write(self.levels, cells, tiles, self.heatmap)
        table = self.stats.table
        if len(edited):
            table = _merge(table, changed, self.task.rules.table(edited))
        self.changes += changed
        if self.polish and len(rows):
            kept, polished, stats = self._polished(*polishing)
            table = table.copy()
            levels[kept], table[:, kept], changed[kept] = polished, stats.table, True
        self.stale |= changed
        return self.advance(actions, levels, table, changed)

    def _polished(self, rows: Ints, cells: Ints, tiles: Ints) -> tuple[Ints, Levels, Stats]:
        """Try a tile in each of some complete levels. Return the rows and results that are kept."""
        pinned = None if self.pinned is None else self.pinned[rows]
        tried, old = (
            edits.write_or_move(self.levels[rows], cells, tiles, pinned),
            self.stats.take(rows),
        )
        new = attrs.evolve(old, table=self.task.rules.table(tried))
        rises = old.score(PLAYABLE_BONUS) - new.score(PLAYABLE_BONUS)
        (kept,) = np.nonzero((self.with_taste(rises, rows, tried, new) < 0) & self._passes(new))
        return rows[kept], tried[kept], new.take(kept)

    def _passes(self, stats: Stats) -> Flags:
        return stats.passes_win_test if self.task.until == "win" else stats.meets_every_goal

    def is_complete(self) -> Flags:
        return self._passes(self.stats)

    def finished(self) -> Flags:
        is_spent = self.changes >= self.task.max_changes
        return super().finished() | (is_spent & ~self.is_complete())

    def truncated(self) -> Flags:
        """The policy sees the changes that are left, but not the steps."""
        late = self.steps >= self.step_limit
        return late & ~self.finished() if late.any() else late

    def progress(self) -> Floats:
        return np.maximum(super().progress(), self.changes / self.task.max_changes)

    @property
    def chunk_size(self) -> int:
        cells = _WIDE_CELLS if self.task.representation == "wide" else _CURSOR_CELLS
        return max(1, cells // self.task.max_cells)

    def restart(self, rows: Ints) -> None:
        """Begin new episodes in these rows, leaving the arrays of earlier batches as they are."""
        count = len(rows)
        if self.reset_pool is None or len(self.reset_pool["cursor"]) < count:
            fresh = self.at_random(self.task, 2 * len(self), self.rng)
            self.reset_pool = {"levels": fresh.levels, "cursor": fresh.cursor}
            self.reset_pool |= {"table": fresh.stats.table.T, "bounds": fresh.stats.bounds.T}
        self.levels = self.levels.copy()
        self.stats = Stats(self.task.rules, self.stats.table.copy(), self.stats.bounds.copy())
        targets = (self.levels, self.cursor, self.stats.table.T, self.stats.bounds.T)
        for target, (name, source) in zip(targets, self.reset_pool.items(), strict=True):
            target[rows], self.reset_pool[name] = source[:count], source[count:]
        self.changes[rows] = self.steps[rows] = self.polished[rows] = self.heatmap[rows] = 0
        self.stale[rows] = True

    def take(self, rows: Ints) -> Self:
        taken = super().take(rows)
        taken.inputs = self.inputs and [each[rows] for each in self.inputs]
        taken.reset_pool = None
        return taken

    def save_state(self) -> dict[str, Any]:
        return super().save_state() | {"waiting": self.reset_pool}

    def load_state(self, state: dict[str, Any]) -> None:
        super().load_state(state)
        self.reset_pool = state["waiting"] and dict(state["waiting"])
        self.stale[:] = True


@compiled
def _write(levels: Levels, cells: Ints, tiles: Ints, heatmap: Ints) -> tuple[Levels, Flags, Levels]:
    """Write tiles into a copy of the levels. Return it, a changed flag, and the changed levels."""
    after = levels.copy()
    edited = np.empty_like(after)
    flat_after, flat_edited = after.reshape(len(after), -1), edited.reshape(len(after), -1)
    changed, count = np.zeros(len(after), np.bool_), 0
    for level in range(len(after)):
        if 0 <= tiles[level] != flat_after[level, cells[level]]:
            flat_after[level, cells[level]] = tiles[level]
            heatmap[level, cells[level]] += 1
            for cell in range(flat_after.shape[1]):
                flat_edited[count, cell] = flat_after[level, cell]
            changed[level], count = True, count + 1
    return after, changed, edited[:count]


@compiled
def _merge(table: Ints, changed: Flags, fresh: Ints) -> Ints:
    """Return a copy of ``table`` with ``fresh`` in the changed columns."""
    merged, columns = table.copy(), np.flatnonzero(changed)
    for row in range(len(table)):
        for index in range(len(columns)):
            merged[row, columns[index]] = fresh[row, index]
    return merged
