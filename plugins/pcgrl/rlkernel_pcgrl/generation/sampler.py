"""Rejection sampling: generate levels in batches, and keep those that fit the request."""

import collections
import itertools
from collections.abc import Iterator, Sequence
from typing import Self

import attrs
import numpy as np

import rlkernel
from rlkernel_pcgrl.generation import difficulty, selection
from rlkernel_pcgrl.generation.attempts import Attempts, Outcome, Part, SeededGenerator
from rlkernel_pcgrl.generation.deduplication import DuplicateFilter, NearDuplicateFilter
from rlkernel_pcgrl.generation.difficulty import Bin
from rlkernel_pcgrl.generation.request import Request, check_count
from rlkernel_pcgrl.generation.workers import Workers
from rlkernel_pcgrl.policies.stored import StoredPolicy
from rlkernel_pcgrl.rules.game import Stats
from rlkernel_pcgrl.rules.level import Level
from rlkernel_pcgrl.timing import compiling
from rlkernel_pcgrl.timing.deadline import Deadline

PATIENCE = 8
"""With no time limit, generation gives up after this many batches in a row bring no new level."""
_UNBATCHED = 4
"""The batch of a generator that takes levels one by one, which sets when it gives up."""


@attrs.define
class Tally:
    """Why attempts were rejected, and what is still lacking."""

    attempts: int = 0
    duplicates: int = 0
    missed: collections.Counter[str] = attrs.Factory(collections.Counter)
    """The attempts that missed each goal, or that were not ``playable``."""
    unfilled: Sequence[Bin] = ()
    """The parts of the targets' ranges that got too few levels."""

    def add(self, stats: Stats) -> None:
        self.attempts += stats.table.shape[1]
        misses = {
            name: int(gaps.astype(bool).sum()) for name, gaps in zip(stats, stats.gaps, strict=True)
        }
        misses["items in reach"] = int(np.count_nonzero(stats.stranded))
        self.missed += collections.Counter(misses | {"playable": int((~stats.playable).sum())})

    def reasons(self) -> Iterator[str]:
        if missed := ", ".join(f"{name} ({n:,})" for name, n in self.missed.most_common(4)):
            yield f"The goals that {self.attempts:,} attempts missed most: {missed}."
        if self.duplicates:
            share = f"{self.duplicates:,} of {self.attempts:,}"
            yield f"{share} attempts were too like an earlier level."


@attrs.define(eq=False)
class LevelSampler:
    request: Request
    generator: SeededGenerator
    seed: int
    is_batched: bool = True
    batch: int = attrs.field()
    """Attempts to a batch. It does not depend on how many are wanted, so more extend fewer."""
    tally: Tally = attrs.field(factory=Tally, init=False)
    _made: int = attrs.field(default=0, init=False)

    @batch.default
    def _default_batch(self) -> int:
        cells = max(sketch.size for sketch in self.request.sketches)
        return self.request.task.attempts_at_once(cells) if self.is_batched else _UNBATCHED

    @classmethod
    def of_policy(
        cls, request: Request, policy: StoredPolicy, seed: int, deterministic: bool = False
    ) -> Self:
        task = request.task
        return cls(
            request, lambda rng: task.generator(policy, None if deterministic else rng), seed
        )

    @classmethod
    def of_search(cls, request: Request, seed: int) -> Self:
        """Return a sampler of the best of the task's baselines."""
        *_, best = request.task.baselines().values()
        return cls(request, lambda _rng: best.generate, seed, best.is_batched)

    def take(
        self,
        count: int,
        *,
        raw: bool,
        limit: Deadline | None = None,
        oversample: int = 1,
        jobs: int = 1,
    ) -> list[Level]:
        """Return up to ``count`` levels in order of difficulty, or those made within ``limit``.

        They are distinct and meet every goal. With ``raw`` they are the first attempts, unfiltered.
        With ``oversample``, they are the most varied of so many times as many.
        With a taste in the request, they are chosen by it from several times as many again.
        ``jobs`` processes make them, and any number gives the same levels.
        """
        if oversample < 1 or (raw and oversample > 1):
            raise rlkernel.InputError("oversample is 1 or more, and cannot choose among raw levels")
        taste = self.request.taste
        if raw and taste:
            raise rlkernel.InputError("a taste cannot choose among raw levels; drop one of the two")
        surplus = oversample * (self.request.task.choices_for_taste if taste else 1)
        check_count(surplus * count, self.request.sketch.size)
        limit, asked = limit or Deadline(), difficulty.make_bins(self.request.ranges, count)
        bins = [Bin(each.ranges, surplus * each.wanted) for each in asked]
        with (
            rlkernel.progress("Generating levels", surplus * count, alone=True) as phase,
            limit.in_force(),
            compiling.set_apart(phase),
            Workers(Attempts(self.request, self.generator, self.seed), jobs) as workers,
        ):
            patient = limit.minutes is not None
            found = self._raw(bins, workers) if raw else self._verified(bins, workers, patient)
            for bin_, level in found:
                bin_.levels.append(level)
                phase.advance()
        groups = [bin_.levels for bin_ in bins]
        if taste:
            groups = selection.best_liked(
                groups, [each.wanted for each in asked], taste, oversample
            )
        elif oversample > 1:
            groups = selection.most_varied(groups, [each.wanted for each in asked])
        if not raw and (ranges := self.request.ranges):
            for bin_, group in zip(asked, groups, strict=True):
                group.sort(key=lambda level: [level.stats[name] for name in ranges])
                bin_.levels = group
            self.tally.unfilled = [bin_ for bin_ in asked if bin_.is_open]
        return [level for group in groups for level in group]

    def _raw(self, bins: Sequence[Bin], workers: Workers) -> Iterator[tuple[Bin, Level]]:
        slots = [bin_ for bin_ in bins for _ in range(bin_.wanted)]
        batches = (
            self._sample_batch(slots, turn, workers, verified=False)
            for turn in itertools.count(0, self.batch)
        )
        return zip(slots, itertools.chain.from_iterable(batches), strict=False)

    def _verified(
        self, bins: Sequence[Bin], workers: Workers, patient: bool
    ) -> Iterator[tuple[Bin, Level]]:
        request, batch = self.request, self.batch
        task, varying_cells = request.task, request.free_cells * request.task.variety
        duplicates: DuplicateFilter | NearDuplicateFilter = DuplicateFilter()
        if request.ranges and varying_cells:
            duplicates = NearDuplicateFilter(task.rules.legend, task.shape, varying_cells)
        same_art, misses, turn = DuplicateFilter(), 0, 0
        while unfilled := [bin_ for bin_ in bins if bin_.is_open]:
            if misses >= max(PATIENCE * batch, len(unfilled)) and not patient:
                return
            levels = self._sample_batch(unfilled, turn, workers, verified=True)
            misses, turn = misses + batch, turn + batch
            # A level that missed its own target may still suit another bin.
            for level in levels:
                bin_ = next((each for each in unfilled if each.accepts(level.stats)), None)
                if bin_ is None:
                    continue
                # Maps with the same walls and items may still differ in their art.
                is_new_art = level.art is not None and same_art.add(level.art.layers)
                if not (duplicates.add(level.map) or is_new_art):
                    self.tally.duplicates += 1
                    continue
                yield bin_, level
                misses = 0
                if not any(each.is_open for each in unfilled):
                    return

    def _sample_batch(
        self, bins: Sequence[Bin], turn: int, workers: Workers, *, verified: bool
    ) -> Iterator[Level]:
        """Attempt a batch of levels for ``bins`` in rotation, from place ``turn`` in it."""
        end = turn + self.batch
        while turn < end:
            parts = self._parts(bins, turn, self._made)
            part = next(parts)
            turn, self._made = turn + len(part.targets), self._made + len(part.targets)
            for outcome in workers.make(part, likely_next=parts):
                yield from self._levels(outcome, verified=verified)

    def _parts(self, bins: Sequence[Bin], turn: int, made: int) -> Iterator[Part]:
        """Yield the parts to come while no bin fills. The first are small, so a few come soon."""
        while True:
            count = max(2, self.batch // 16, made) if self.is_batched else 1
            count = min(count, self.batch - turn % self.batch)
            yield Part(made, [bins[(turn + n) % len(bins)].ranges for n in range(count)])
            turn, made = turn + count, made + count

    def _levels(self, outcome: Outcome, *, verified: bool) -> Iterator[Level]:
        request, game = self.request, self.request.task.rules
        starts = outcome.starts
        own = game.bounds_at(starts[0].size)[..., 0].T.tolist()
        # The policy needed some target for each steered statistic, even where the user set none.
        ranges = {n: own[game.rows[n]] for n in request.task.steered if n not in request.ranges}
        stats = Stats(game, outcome.table, outcome.bounds)
        stats = stats.aimed_at({**ranges, **request.ranges} if verified else ranges)
        self.tally.add(stats)
        kept = stats.meets_every_goal | (not verified)
        if verified and request.free_cells == request.sketch.size:
            sealed = kept & request.task.has_pockets(outcome.levels)
            self.tally.missed += collections.Counter({"one region": int(sealed.sum())})
            kept &= ~sealed
        for row in np.flatnonzero(kept).tolist():
            level = Level.from_stats(outcome.levels[row].copy(), stats, row)
            start, edits = starts[row].copy(), outcome.edits[row].copy()
            art = outcome.art[row] if outcome.art else None
            yield attrs.evolve(level, start=start, edits=edits, art=art, inputs=request.inputs)
