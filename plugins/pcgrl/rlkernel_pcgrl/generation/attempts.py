"""Making attempts at a request, with a policy or a baseline."""

from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from rlkernel_pcgrl.arrays import Levels
from rlkernel_pcgrl.envs.core.rollouts import LevelGenerator, Rollout
from rlkernel_pcgrl.envs.core.task import Ranges
from rlkernel_pcgrl.generation.request import Request

_UNBATCHED = 4
"""The batch of a generator that takes levels one by one, which sets when it gives up."""


@attrs.define(eq=False)
class Attempts:
    request: Request
    generate: LevelGenerator
    is_batched: bool = True
    batch: int = attrs.field()
    """Levels to a batch. It does not depend on how many are wanted, so more extend fewer."""
    _made: int = attrs.field(default=0, init=False)

    @batch.default
    def _default_batch(self) -> int:
        cells = max(sketch.size for sketch in self.request.sketches)
        return self.request.task.attempts_at_once(cells) if self.is_batched else _UNBATCHED

    def make(
        self, targets: Sequence[Ranges], rng: np.random.Generator
    ) -> Iterator[tuple[Levels, Rollout]]:
        """Attempt a level for each of ``targets``. Yield start maps, and what became of them.

        The first parts are small, so that asking for a few levels is quick.
        """
        task, sketches = self.request.task, self.request.sketches
        while targets:
            count = max(2, self.batch // 16, self._made) if self.is_batched else 1
            part, targets = targets[:count], targets[count:]
            own = [sketches[(self._made + row) % len(sketches)] for row in range(len(part))]
            self._made += len(part)
            for _, start in task.start_groups(own, rng, part):
                yield start.levels, self.generate(start)
