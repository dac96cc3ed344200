"""Rollouts: playing a batch of episodes to their ends."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeAlias, TypeVar

import attrs
import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Ints, Levels
from rlkernel_pcgrl.batch import LevelBatch
from rlkernel_pcgrl.envs.core.episodes import Episodes
from rlkernel_pcgrl.rules.artwork import Artwork
from rlkernel_pcgrl.rules.game import Stats
from rlkernel_pcgrl.timing import deadline

PolicyFn: TypeAlias = Callable[[Any], Any]
"""From a batch of observations to a batch of actions."""
StepCallback: TypeAlias = Callable[[Ints, LevelBatch], None]
"""Takes the rows of the episodes that are still running, and their step."""
_Episodes = TypeVar("_Episodes", bound=Episodes)

MAX_STEPS = 10_000
"""An agent that never acts is cut off here, even where the env's own limit is later or missing."""


@attrs.frozen(eq=False)
class Rollout:
    """What became of ``B`` episodes."""

    levels: Levels
    stats: Stats
    edits: list[Ints]
    """For each episode, ``(n, 2)``: the row-major cell and the tile of each change in turn."""
    lengths: Ints
    art: Sequence[Artwork | None] = ()
    """Each level in its project's layers, if they were made in those."""

    @classmethod
    def unedited(cls, start: Episodes) -> Self:
        """Return a rollout of no steps, whose arrays may be overwritten."""
        stats = attrs.evolve(start.stats, table=start.stats.table.copy())
        edits: list[Ints] = [np.zeros((0, 2), np.int16)] * len(start)
        return cls(start.levels.copy(), stats, edits, np.zeros(len(start), np.int64))


LevelGenerator: TypeAlias = Callable[[Any], Rollout]
"""A policy or a baseline: from its task's episodes at their start, to finished levels."""


@attrs.frozen
class Baseline:
    """A way to make levels without learning."""

    generate: LevelGenerator
    affordable: int = sys.maxsize
    """The most test cases that it has the time for."""
    is_batched: bool = True
    """False if it takes the levels one by one, so that ``generate`` asks it for no spare ones."""


def play(
    start: _Episodes, act: Callable[[_Episodes], Ints], on_step: StepCallback | None = None
) -> Rollout:
    """Play each episode to its end, with the actions that ``act`` chooses."""
    rollout, changes = Rollout.unedited(start), []
    with rlkernel.progress("Playing episodes", len(start)) as phase:
        for first in range(0, len(start), start.chunk_size):
            end = min(first + start.chunk_size, len(start))
            rows = np.arange(first, end)
            active = start.take(rows)
            while len(rows):
                deadline.check()
                batch = active.step(act(active))
                if on_step:
                    on_step(rows, batch)
                places = np.flatnonzero(batch.levels != batch.previous_levels)
                changed, cells = np.divmod(places, start.levels[0].size)
                changes.append(np.array([rows[changed], cells, batch.levels.take(places)]))
                if batch.ended.any():
                    rollout.levels[rows], rollout.lengths[rows] = active.levels, active.steps
                    rollout.stats.table[:, rows] = active.stats.table
                    (left,) = (~batch.ended).nonzero()
                    rows, active = rows[left], active.take(left)
                phase.done = end - len(rows) + float(active.progress().sum())
    log = np.concatenate(changes, axis=1).T
    edits = log[np.argsort(log[:, 0], kind="stable"), 1:].astype(np.int16)
    ends = np.bincount(log[:, 0], minlength=len(start)).cumsum()
    return attrs.evolve(rollout, edits=np.split(edits, ends[:-1]))


def by_policy(policy: PolicyFn, on_step: StepCallback | None = None) -> LevelGenerator:
    return lambda start: play(start, lambda now: policy(now.observe()), on_step)
