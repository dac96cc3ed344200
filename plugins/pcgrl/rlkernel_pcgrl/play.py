"""Playing a batch of episodes to their ends."""

from collections.abc import Callable
from typing import Any, TypeAlias

import attrs
import numpy as np

from rlkernel_pcgrl.arrays import Floats, Ints, Levels
from rlkernel_pcgrl.batch import LevelBatch
from rlkernel_pcgrl.envs.episodes import Episodes
from rlkernel_pcgrl.envs.observations import observe
from rlkernel_pcgrl.games.stats import Stats

Agent: TypeAlias = Callable[[Any], Any]
"""From a batch of observations to a batch of actions."""

MAX_STEPS = 10_000
"""An agent that never acts is cut off here, even where the env's own limit is later or missing."""
_BATCH_CELLS = 20_000  # Levels played at once, times their cells: the policy's work stays in cache.


@attrs.frozen(eq=False)
class Played:
    levels: Levels
    stats: Stats
    edits: Ints
    """``(B, max_changes, 2)``: the cell and tile of each change in turn, and then -1."""
    returns: Floats
    lengths: Ints

    @classmethod
    def blank(cls, start: Episodes) -> "Played":
        """The start maps, to be overwritten as episodes end."""
        stats = attrs.evolve(start.stats, table=start.stats.table.copy())
        edits = np.full((len(start), start.task.max_changes, 2), -1, np.int16)
        returns, lengths = np.zeros(len(start)), np.zeros(len(start), np.int64)
        return cls(start.levels.copy(), stats, edits, returns, lengths)


Maker: TypeAlias = Callable[[Episodes], Played]
"""A policy or a search: from start maps to finished levels."""


def play(
    start: Episodes,
    act: Callable[[Episodes], Ints],
    reward: Callable[[LevelBatch], Floats] | None = None,
) -> Played:
    task, played = start.task, Played.blank(start)
    start = attrs.evolve(start, task=attrs.evolve(task, max_steps=min(task.step_limit, MAX_STEPS)))
    share = max(1, _BATCH_CELLS // task.room) if task.representation == "wide" else len(start)
    for first in range(0, len(start), share):
        rows = np.arange(first, min(first + share, len(start)))
        going = start.take(rows)
        while len(rows):
            batch, _ = going.step(act(going))
            if reward:
                played.returns[rows] += reward(batch)
            changed, cells = np.divmod(
                np.flatnonzero(batch.levels != batch.previous_levels), task.cells
            )
            tiles = batch.levels.take(changed * task.cells + cells)
            played.edits[rows[changed], going.changes[changed] - 1] = np.stack([cells, tiles], 1)
            if batch.ended.any():
                played.levels[rows], played.lengths[rows] = going.levels, going.steps
                played.stats.table[:, rows] = going.stats.table
                (left,) = (~batch.ended).nonzero()
                rows, going = rows[left], going.take(left)
    return played


def by_agent(agent: Agent, reward: Callable[[LevelBatch], Floats] | None = None) -> Maker:
    return lambda start: play(start, lambda now: agent(observe(now)), reward)
