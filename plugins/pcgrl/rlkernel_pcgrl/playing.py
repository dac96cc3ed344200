"""Playing episodes with candidate edits to their ends."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Ints
from rlkernel_pcgrl.envs.core.episodes import CandidateEpisodes
from rlkernel_pcgrl.envs.core.rollouts import PolicyFn, Rollout, StepCallback
from rlkernel_pcgrl.timing import deadline

Chooser: TypeAlias = Callable[[CandidateEpisodes], Ints]
"""A policy or a search: it picks a candidate in each episode."""

_BATCH_CELLS = 64_000  # Levels played at once, times their cells.


def by_policy(policy: PolicyFn) -> Chooser:
    return lambda episodes: policy(episodes.observe())


def by_search(episodes: CandidateEpisodes) -> Ints:
    return episodes.search()


def play(start: CandidateEpisodes, choose: Chooser, on_step: StepCallback | None = None) -> Rollout:
    """Play each episode to its end, with the candidates that ``choose`` picks."""
    levels, stats, lengths = start.levels.copy(), start.stats, np.zeros(len(start), np.int64)
    logs: list[list[Ints]] = [[np.zeros((0, 2), np.int64)] for _ in range(len(start))]
    chunks = -(-start.levels.size // _BATCH_CELLS)
    with rlkernel.progress("Playing episodes", len(start)) as phase:
        for rows in np.array_split(np.arange(len(start)), min(chunks, len(start))):
            active, end = start.take(rows), rows[-1] + 1
            while len(rows):
                deadline.check()
                batch = active.step(choose(active))
                if on_step:
                    on_step(rows, batch)
                for each in np.flatnonzero(batch.changed):
                    cells = np.flatnonzero(batch.levels[each] != batch.previous_levels[each])
                    logs[rows[each]].append(np.array([cells, batch.levels[each].take(cells)]).T)
                if batch.ended.any():
                    levels[rows], lengths[rows] = active.levels, active.steps
                    stats.table[:, rows] = batch.stats.table
                    (left,) = (~batch.ended).nonzero()
                    rows, active = rows[left], active.take(left)
                phase.done = end - len(rows) + active.steps.sum() / active.edit_limit
    return Rollout(levels, stats, _padded([np.concatenate(log) for log in logs]), lengths)


def _padded(logs: list[Ints]) -> Ints:
    edits = np.full((len(logs), max(map(len, logs)), 2), -1, np.int16)
    for row, log in enumerate(logs):
        edits[row, : len(log)] = log
    return edits
