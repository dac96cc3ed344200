"""Rollouts: playing a batch of episodes to their ends."""

from collections.abc import Callable
from typing import Any, TypeAlias

import attrs
import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Ints, Levels
from rlkernel_pcgrl.batch import LevelBatch
from rlkernel_pcgrl.envs.tiles.episodes import Episodes
from rlkernel_pcgrl.envs.tiles.observations import observe
from rlkernel_pcgrl.envs.tiles.options import TaskSpec
from rlkernel_pcgrl.grid import sweeps
from rlkernel_pcgrl.rules.game import Stats
from rlkernel_pcgrl.timing import compiling, deadline

PolicyFn: TypeAlias = Callable[[Any], Any]
"""From a batch of observations to a batch of actions."""
StepCallback: TypeAlias = Callable[[Ints, LevelBatch], None]
"""Takes the rows of the episodes that are still running, and their step."""

MAX_STEPS = 10_000
"""An agent that never acts is cut off here, even where the env's own limit is later or missing.

A large level has two steps for each cell, if that is more.
"""
_BATCH_CELLS = 20_000  # Levels played at once, times their cells: the policy's work stays in cache.
_CURSOR_BATCH_CELLS = 1 << 22  # Narrow and turtle read few cells, but keep the inputs of all.


@attrs.frozen(eq=False)
class Rollout:
    levels: Levels
    stats: Stats
    edits: Ints
    """``(B, max_changes, 2)``: the cell and tile of each change in turn, and then -1."""
    lengths: Ints

    @classmethod
    def empty(cls, start: Episodes) -> "Rollout":
        """Return a rollout of the start maps, to be overwritten as episodes end."""
        stats = attrs.evolve(start.stats, table=start.stats.table.copy())
        edits = np.full((len(start), start.task.max_changes, 2), -1, np.int16)
        return cls(start.levels.copy(), stats, edits, np.zeros(len(start), np.int64))

    def record(self, rows: Ints, active: Episodes, batch: LevelBatch) -> None:
        """Record a step of the episodes in ``rows``: its edits, and the levels that it ends."""
        size = active.task.cells
        changed, cells = np.divmod(np.flatnonzero(batch.levels != batch.previous_levels), size)
        tiles = batch.levels.take(changed * size + cells)
        self.edits[rows[changed], active.changes[changed] - 1] = np.stack([cells, tiles], 1)
        if batch.ended.any():
            self.levels[rows], self.lengths[rows] = active.levels, active.steps
            self.stats.table[:, rows] = active.stats.table


LevelGenerator: TypeAlias = Callable[[Episodes], Rollout]
"""A policy or a search: from start maps to finished levels."""


def run_episodes(
    start: Episodes, act: Callable[[Episodes], Ints], on_step: StepCallback | None = None
) -> Rollout:
    """Play each episode to its end, with the actions that ``act`` chooses."""
    rollout = Rollout.empty(start)
    limit = min(start.task.step_limit, max(MAX_STEPS, 2 * start.task.cells))
    task = attrs.evolve(start.task, max_steps=limit)
    start = attrs.evolve(start, task=task)
    cells = _BATCH_CELLS if task.representation == "wide" else _CURSOR_BATCH_CELLS
    chunk = max(1, cells // task.max_cells)
    with rlkernel.progress("Playing episodes", len(start)) as phase:
        for first in range(0, len(start), chunk):
            end = min(first + chunk, len(start))
            rows = np.arange(first, end)
            active = start.take(rows)
            while len(rows):
                deadline.check()
                batch, _ = active.step(act(active))
                if on_step:
                    on_step(rows, batch)
                rollout.record(rows, active, batch)
                if batch.ended.any():
                    (left,) = (~batch.ended).nonzero()
                    rows, active = rows[left], active.take(left)
                spent = np.maximum(
                    active.changes / task.max_changes, active.steps / task.step_limit
                )
                phase.done = end - len(rows) + float(spent.sum())
    return rollout


def policy_generator(policy: PolicyFn, on_step: StepCallback | None = None) -> LevelGenerator:
    return lambda start: run_episodes(start, lambda now: policy(observe(now)), on_step)


def compile_kernels(task: TaskSpec, *, observations: bool) -> None:
    """Take one step of the task, so that the wait for Numba is shown under its own name."""
    with rlkernel.progress(compiling.DESCRIPTION):
        episodes = Episodes.start(task, 2, np.random.default_rng(0))
        if observations:
            observe(episodes)
            if sweeps.suits(episodes.levels.repeat(sweeps.LANES, 0)):  # Many have other kernels.
                observe(episodes.take(np.zeros(sweeps.LANES, np.int64)))
        episodes.step(np.zeros(2, np.int64))
