"""Making a batch of attempts at a request, in either kind of env."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import attrs
import numpy as np

from rlkernel_pcgrl import playing
from rlkernel_pcgrl.arrays import Levels
from rlkernel_pcgrl.envs.core.rollouts import LevelGenerator, Rollout, policy_generator
from rlkernel_pcgrl.envs.core.task import CandidateSpec
from rlkernel_pcgrl.envs.tiles.options import TaskSpec
from rlkernel_pcgrl.envs.tiles.representations import representation
from rlkernel_pcgrl.generation.difficulty import Ranges
from rlkernel_pcgrl.generation.request import Request
from rlkernel_pcgrl.policies.actor import Actor
from rlkernel_pcgrl.policies.stored import StoredPolicy

_Batches: TypeAlias = Iterator[tuple[Levels, Rollout]]
"""Start maps, each stack with what became of it."""

_CANDIDATE_BATCH, _CANDIDATE_BATCH_CELLS = 32, 32_000
_FIRST_PART = 2


@attrs.frozen
class Attempts:
    make: Callable[[Sequence[Ranges], np.random.Generator], _Batches]
    """Makes one level for each of some targets."""
    batch: int
    """Levels made at once. It does not depend on how many are wanted, so more extend fewer."""


def by_policy(
    request: Request,
    policy: StoredPolicy,
    rng: np.random.Generator | None,
    batch: int | None = None,
) -> Attempts:
    task = request.task
    if not isinstance(task, TaskSpec):
        assert isinstance(task, CandidateSpec)
        return by_candidates(
            request, playing.by_policy(Actor(policy, rng, groups=task.layout.groups))
        )
    batch = batch or max(1, min(256, 2_000_000 // (task.cells * task.max_changes)))
    return by_tiles(
        request, policy_generator(Actor(policy, rng, representation(task).factors)), batch
    )


def by_tiles(
    request: Request, generate: LevelGenerator, batch: int, lazy: bool = False
) -> Attempts:
    """With ``lazy``, make one level at a time, so that a slow search stops once it has enough."""

    def make(targets: Sequence[Ranges], rng: np.random.Generator) -> _Batches:
        start = request.start(targets, rng)
        for part in map(start.take, np.arange(len(start))[:, None]) if lazy else [start]:
            yield part.levels, generate(part)

    return Attempts(make, batch)


def by_candidates(request: Request, choose: playing.Chooser) -> Attempts:
    task = request.task
    assert isinstance(task, CandidateSpec)
    sketches, made = itertools.cycle(request.sketches), 0

    def make(targets: Sequence[Ranges], rng: np.random.Generator) -> _Batches:
        nonlocal made
        while targets:  # The first parts are small, so that asking for a few levels is quick.
            count = max(_FIRST_PART, made)
            part, targets = targets[:count], targets[count:]
            made += len(part)
            for _, start in task.start_groups([next(sketches) for _ in part], rng, part):
                yield start.levels, playing.play(start, choose)

    cells = max(sketch.size for sketch in request.sketches)
    return Attempts(make, max(1, min(_CANDIDATE_BATCH, _CANDIDATE_BATCH_CELLS // cells)))
