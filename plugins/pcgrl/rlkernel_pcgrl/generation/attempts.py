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
from rlkernel_pcgrl.rules.artwork import Artwork

SeededGenerator: TypeAlias = Callable[[np.random.Generator], LevelGenerator]
"""From the stream that a policy draws its actions from, to how it plays."""

_STARTS, _ACTIONS = range(2)


class Part(NamedTuple):
    """Attempts that are made together, one for each target."""

    first: int
    """How many attempts came before."""
    targets: Sequence[Ranges]


class Outcome(NamedTuple):
    """What became of ``B`` attempts of one size. It has no game, which is costly to send."""

    starts: Levels
    levels: Levels
    edits: list[Ints]
    table: Ints
    bounds: Ints
    art: Sequence[Artwork | None]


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
        return [
            Outcome(starts, made.levels, made.edits, made.stats.table, made.stats.bounds, made.art)
            for starts, made in self.request.task.attempt(own, starts_rng, part.targets, generate)
        ]
