"""Attempts at levels, in parts that have their own seeds, and so come out alike in any process."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import attrs
import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Ints, Levels
from rlkernel_pcgrl.envs.core import seeds
from rlkernel_pcgrl.envs.core.rollouts import LevelGenerator
from rlkernel_pcgrl.envs.core.task import Ranges
from rlkernel_pcgrl.generation.request import Request

SeededGenerator: TypeAlias = Callable[[np.random.Generator], LevelGenerator]
"""From the stream that a policy draws its actions from, to how it plays."""

_STARTS, _ACTIONS = range(2)


class Part(NamedTuple):
    """Attempts that are made together, one for each target."""

    first: int
    """How many attempts came before."""
    targets: Sequence[Ranges]


class Outcome(NamedTuple):
    """What became of ``B`` attempts of one size. It has only arrays, which are cheap to send."""

    starts: Levels
    levels: Levels
    edits: list[Ints]
    table: Ints
    bounds: Ints


@attrs.frozen(eq=False)
class Attempts:
    request: Request
    generator: SeededGenerator
    seed: int

    def make(self, part: Part) -> list[Outcome]:
        starts_rng, actions_rng = (
            rlkernel.derive_rng(seeds.GENERATION, self.seed, stream, part.first)
            for stream in (_STARTS, _ACTIONS)
        )
        generate, sketches = self.generator(actions_rng), self.request.sketches
        own = [sketches[(part.first + row) % len(sketches)] for row in range(len(part.targets))]
        outcomes = []
        for _, start in self.request.task.start_groups(own, starts_rng, part.targets):
            starts, rollout = start.levels, generate(start)
            table, bounds = rollout.stats.table, rollout.stats.bounds
            outcomes.append(Outcome(starts, rollout.levels, rollout.edits, table, bounds))
        return outcomes
