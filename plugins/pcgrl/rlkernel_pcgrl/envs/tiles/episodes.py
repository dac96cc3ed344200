"""The env's dynamics: the state of a batch of episodes, with no observation or reward."""

from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from rlkernel_pcgrl.arrays import Flags, Floats, Ints, Levels, compiled, read_only
from rlkernel_pcgrl.batch import LevelBatch
from rlkernel_pcgrl.envs.tiles.options import TaskSpec
from rlkernel_pcgrl.envs.tiles.representations import representation
from rlkernel_pcgrl.rules.game import Stats

_PER_LEVEL = ("levels", "cursor", "changes", "steps", "heatmap")


@attrs.define(eq=False)
class Episodes:
    task: TaskSpec
    rng: np.random.Generator
    stats: Stats
    levels: Levels
    cursor: Ints
    """``(B,)`` row-major cell numbers."""
    changes: Ints
    steps: Ints
    heatmap: Ints
    """``(B, cells)``: how often each cell has changed."""
    stale: Flags
    """``(B,)``: the level has changed since ``inputs`` was computed."""
    inputs: tuple[Floats, Floats] | None = None
    """The policy's inputs for each cell and each level, kept here for levels that stay the same."""
    reset_pool: dict[str, Ints] | None = None
    """Start maps for later episodes: drawing and measuring a few at each step is far slower."""
    pinned: Flags | None = None
    """``(cells,)``: the cells that no action changes."""

    @classmethod
    def start(
        cls,
        task: TaskSpec,
        count: int,
        rng: np.random.Generator,
        levels: Levels | None = None,
        *,
        first: bool = False,
    ) -> Self:
        """Start ``count`` episodes, on ``levels`` or on random maps."""
        if levels is None:
            levels = task.rules.start_maps(rng, (count, *task.shape), first=first)
        cursor = rng.integers(task.cells, size=count)
        changes, steps = np.zeros((2, count), np.int32)
        heatmap, stale = np.zeros((count, task.cells), np.int16), np.ones(count, bool)
        stats = task.rules.stats(levels)
        episodes = cls(
            task, rng, stats, levels.astype(np.int8), cursor, changes, steps, heatmap, stale
        )
        for statistic, target in task.steered.items():
            episodes.set_target(statistic, target.draw(rng, count))
        return episodes

    def set_target(self, statistic: str, values: Ints) -> None:
        """Give each level its own target for a steered statistic, before the first step."""
        tolerance, bounds = self.task.steered[statistic].tolerance, self.stats.bounds.copy()
        bounds[:, self.task.rules.rows[statistic]] = values - tolerance, values + tolerance
        self.stats = attrs.evolve(self.stats, bounds=bounds)

    def __len__(self) -> int:
        return len(self.levels)

    def step(self, actions: Ints) -> tuple[LevelBatch, Flags]:
        """Apply ``(B,)`` actions. Return the batch for rewards, and which episodes terminated."""
        task, levels_before, before = self.task, self.levels, self.stats
        cells, tiles, self.cursor = representation(task).apply(actions, self.cursor, self.rng)
        if self.pinned is not None:
            tiles = np.where(self.pinned[cells], -1, tiles)
        self.levels, changed, edited = _write(self.levels, cells, tiles, self.heatmap)
        if len(edited):
            table = _merge(before.table, changed, task.rules.table(edited))
            self.stats = Stats(task.rules, table, before.bounds)
        self.changes += changed
        self.steps += 1
        self.stale |= changed
        done = self.stats.passes_win_test if task.until == "win" else self.stats.meets_every_goal
        terminated = done | (self.changes >= task.max_changes)
        batch = LevelBatch(
            levels=read_only(self.levels),
            previous_levels=read_only(levels_before),
            stats=self.stats,
            previous_stats=before,
            changed=changed,
            ended=terminated | (self.steps >= task.step_limit),
            actions=actions,
            work=self.stats["work"] * changed,
        )
        return batch, terminated

    def restart(self, rows: Ints) -> None:
        """Begin new episodes in these rows, leaving the arrays of earlier batches as they are."""
        count = len(rows)
        if self.reset_pool is None or len(self.reset_pool["cursor"]) < count:
            fresh = self.start(self.task, 2 * len(self), self.rng)
            self.reset_pool = {"levels": fresh.levels, "cursor": fresh.cursor}
            self.reset_pool |= {"table": fresh.stats.table.T, "bounds": fresh.stats.bounds.T}
        self.levels = self.levels.copy()
        self.stats = Stats(self.task.rules, self.stats.table.copy(), self.stats.bounds.copy())
        targets = (self.levels, self.cursor, self.stats.table.T, self.stats.bounds.T)
        for target, (name, source) in zip(targets, self.reset_pool.items(), strict=True):
            target[rows], self.reset_pool[name] = source[:count], source[count:]
        self.changes[rows] = self.steps[rows] = self.heatmap[rows] = 0
        self.stale[rows] = True

    def take(self, rows: Ints) -> Self:
        arrays = {name: getattr(self, name)[rows] for name in (*_PER_LEVEL, "stale")}
        inputs = self.inputs and (self.inputs[0][rows], self.inputs[1][rows])
        return attrs.evolve(
            self, stats=self.stats.take(rows), inputs=inputs, reset_pool=None, **arrays
        )

    def state(self) -> dict[str, Any]:
        arrays: dict[str, NDArray[Any]] = {name: getattr(self, name) for name in _PER_LEVEL}
        stats = {"table": self.stats.table, "bounds": self.stats.bounds}
        rng = self.rng.bit_generator.state
        return {"arrays": arrays, "stats": stats, "waiting": self.reset_pool, "generator": rng}

    def load_state(self, state: dict[str, Any]) -> None:
        for name in _PER_LEVEL:
            setattr(self, name, state["arrays"][name].copy())
        self.stats = Stats(self.task.rules, **state["stats"])
        self.rng.bit_generator.state = state["generator"]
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
