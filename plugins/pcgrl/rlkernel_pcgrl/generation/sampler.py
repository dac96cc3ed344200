"""Rejection sampling: generate levels in batches, and keep those that fit the request."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Self

import attrs
import numpy as np

import rlkernel
from rlkernel_pcgrl import seeds
from rlkernel_pcgrl.envs.episodes import Episodes
from rlkernel_pcgrl.generation import difficulty
from rlkernel_pcgrl.generation.deduplication import DuplicateFilter, NearDuplicateFilter
from rlkernel_pcgrl.generation.difficulty import Ranges
from rlkernel_pcgrl.generation.request import Request
from rlkernel_pcgrl.level import Level
from rlkernel_pcgrl.rollouts import LevelGenerator, PolicyFn, policy_generator

PATIENCE = 8
"""Generation gives up after this many batches in a row bring no new level."""


@attrs.frozen(eq=False)
class LevelSampler:
    request: Request
    generate: LevelGenerator
    batch: int
    """Levels made at once. It does not depend on how many are wanted, so more extend fewer."""
    seed: int
    lazy: bool = False
    """Generate a batch one level at a time, so that a slow search stops once there are enough."""

    @functools.cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(rlkernel.derive_seed(seeds.GENERATION, self.seed))

    @classmethod
    def of_policy(cls, request: Request, policy: PolicyFn, batch: int, seed: int) -> Self:
        import torch

        torch.manual_seed(rlkernel.derive_seed(seeds.GENERATION, seed, 1))
        return cls(request, policy_generator(policy), batch, seed)

    def take(self, count: int, *, raw: bool) -> list[Level]:
        if raw:
            return self.raw(count)
        with rlkernel.progress("Generating levels", count) as phase:
            return self._verified(count, phase)

    def raw(self, count: int) -> list[Level]:
        """Return ``count`` unfiltered samples along the curve, each checked against its target."""
        bins = difficulty.make_bins(self.request.ranges, count)
        targets = itertools.cycle(bin_.ranges for bin_ in bins for _ in range(bin_.wanted))
        batches = (list(itertools.islice(targets, self.batch)) for _ in itertools.count())
        levels = (level for each in batches for level in self._sample_batch(each, verified=False))
        return list(rlkernel.track(itertools.islice(levels, count), "Generating levels", count))

    def _verified(self, count: int, phase: rlkernel.Phase) -> list[Level]:
        """Return up to ``count`` distinct levels that meet every goal, in order of difficulty."""
        request, bins = self.request, difficulty.make_bins(self.request.ranges, count)
        duplicates = (
            NearDuplicateFilter(request.task.rules.legend, request.task.shape, request.free_cells)
            if request.ranges
            else DuplicateFilter()
        )
        misses = turn = 0
        while unfilled := [bin_ for bin_ in bins if bin_.is_open]:
            if misses >= max(PATIENCE * self.batch, len(unfilled)):
                break
            targets = [unfilled[(turn + n) % len(unfilled)].ranges for n in range(self.batch)]
            misses, turn = misses + self.batch, turn + self.batch
            # A level that missed its own target may still suit another bin.
            for level in self._sample_batch(targets, verified=True):
                bin_ = next((bin_ for bin_ in unfilled if bin_.accepts(level.stats)), None)
                if bin_ and duplicates.add(level.map):
                    bin_.levels.append(level)
                    phase.advance()
                    misses = 0
                    if not any(each.is_open for each in unfilled):
                        break
        return [level for bin_ in bins for level in sorted(bin_.levels, key=self._difficulty)]

    def _difficulty(self, level: Level) -> list[int]:
        return [level.stats[name] for name in self.request.ranges]

    def _sample_batch(self, targets: Sequence[Ranges], *, verified: bool) -> Iterator[Level]:
        start = self.request.start(targets, self.rng)
        for part in map(start.take, np.arange(len(start))[:, None]) if self.lazy else [start]:
            yield from self._levels(part, verified=verified)

    def _levels(self, start: Episodes, *, verified: bool) -> Iterator[Level]:
        request, game = self.request, self.request.task.rules
        rollout = self.generate(start)
        bounds = rollout.stats.bounds.copy()
        for name in request.task.steered:
            if name not in request.ranges:  # The policy needed some target; the user set none.
                bounds[:, game.rows[name]] = game.bounds_at(request.task.cells)[:, game.rows[name]]
            elif verified:
                bounds[:, game.rows[name]] = np.array(request.ranges[name])[:, None]
        stats = attrs.evolve(rollout.stats, bounds=bounds)
        for row in np.flatnonzero(stats.meets_every_goal | (not verified)).tolist():
            level, edits = (
                Level.from_stats(rollout.levels[row].copy(), stats, row),
                rollout.edits[row],
            )
            yield attrs.evolve(level, start=start.levels[row].copy(), edits=edits[edits[:, 0] >= 0])
