"""Rollouts: playing a batch of episodes to their ends."""

from collections.abc import Callable
from typing import Any, TypeAlias

import attrs
import numpy as np

from rlkernel_pcgrl.arrays import Floats, Ints, Levels
from rlkernel_pcgrl.batch import LevelBatch
from rlkernel_pcgrl.envs.episodes import Episodes
from rlkernel_pcgrl.envs.observations import observe
from rlkernel_pcgrl.rules.game import Stats

PolicyFn: TypeAlias = Callable[[Any], Any]
"""From a batch of observations to a batch of actions."""

MAX_STEPS = 10_000
"""An agent that never acts is cut off here, even where the env's own limit is later or missing."""
_BATCH_CELLS = 20_000  # Levels played at once, times their cells: the policy's work stays in cache.


@attrs.frozen(eq=False)
class Rollout:
    levels: Levels
    stats: Stats
    edits: Ints
    """``(B, max_changes, 2)``: the cell and tile of each change in turn, and then -1."""
    returns: Floats
    lengths: Ints

    @classmethod
    def empty(cls, start: Episodes) -> "Rollout":
        """Return a rollout of the start maps, to be overwritten as episodes end."""
        stats = attrs.evolve(start.stats, table=start.stats.table.copy())
        edits = np.full((len(start), start.task.max_changes, 2), -1, np.int16)
        returns, lengths = np.zeros(len(start)), np.zeros(len(start), np.int64)
        return cls(start.levels.copy(), stats, edits, returns, lengths)


LevelGenerator: TypeAlias = Callable[[Episodes], Rollout]
"""A policy or a search: from start maps to finished levels."""


def run_episodes(
    start: Episodes,
    act: Callable[[Episodes], Ints],
    reward: Callable[[LevelBatch], Floats] | None = None,
) -> Rollout:
    task, rollout = start.task, Rollout.empty(start)
    start = attrs.evolve(start, task=attrs.evolve(task, max_steps=min(task.step_limit, MAX_STEPS)))
    chunk = max(1, _BATCH_CELLS // task.max_cells) if task.representation == "wide" else len(start)
    for first in range(0, len(start), chunk):
        rows = np.arange(first, min(first + chunk, len(start)))
        active = start.take(rows)
        while len(rows):
            batch, _ = active.step(act(active))
            if reward:
                rollout.returns[rows] += reward(batch)
            changed, cells = np.divmod(
                np.flatnonzero(batch.levels != batch.previous_levels), task.cells
            )
            tiles = batch.levels.take(changed * task.cells + cells)
            rollout.edits[rows[changed], active.changes[changed] - 1] = np.stack([cells, tiles], 1)
            if batch.ended.any():
                rollout.levels[rows], rollout.lengths[rows] = active.levels, active.steps
                rollout.stats.table[:, rows] = active.stats.table
                (left,) = (~batch.ended).nonzero()
                rows, active = rows[left], active.take(left)
    return rollout


def policy_generator(
    policy: PolicyFn, reward: Callable[[LevelBatch], Floats] | None = None
) -> LevelGenerator:
    return lambda start: run_episodes(start, lambda now: policy(observe(now)), reward)
