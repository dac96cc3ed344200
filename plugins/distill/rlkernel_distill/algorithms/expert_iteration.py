"""Expert iteration (Anthony et al., 2017): search for better episodes, and imitate them.

The student is first fine-tuned on any worked conversations. Then in each round it plays some jobs,
a search mends those that it fails, and it trains on the mended episodes and on a replay of earlier
ones. No episode is pushed down, since a failed one is mostly right tokens.
"""

from __future__ import annotations

import collections
import functools
import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import torch
from attrs.validators import ge, gt, le

import rlkernel
from rlkernel_distill.algorithms.algorithm import Algorithm
from rlkernel_distill.algorithms.replay import Lesson, Replay
from rlkernel_distill.batches import Case, TokenBatch, supervised_tokens
from rlkernel_distill.config import DistillConfig
from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.data.encoding import Example
from rlkernel_distill.data.records import Record
from rlkernel_distill.episodes.examples import (
    Worked,
    most_varied,
    read_examples,
    teachers_examples,
)
from rlkernel_distill.episodes.rehearsal import rehearsal
from rlkernel_distill.episodes.rollouts import Rollouts
from rlkernel_distill.episodes.search import search
from rlkernel_distill.episodes.substitution import Substitution
from rlkernel_distill.tasks.sampling import SamplingTask
from rlkernel_distill.tasks.task import StepOutput, Task

_LEAST_REPLAYED = 2
_TEACHERS_ATTEMPTS = 4
_SHOWN = 4
_COLD_START = (
    "There are no trainer.examples, teacher or initial_weights, so the student learns only if it "
    "can call tools already"
)


@attrs.define(kw_only=True)
class ExpertIteration(Algorithm):
    """Learn to call tools from examples, and then from episodes that a search has mended."""

    examples: Path | None = attrs.field(default=None, metadata=rlkernel.ADJUSTABLE)
    """Worked conversations to fine-tune on first. They need not list the tools."""
    teacher_jobs: int = attrs.field(default=64, validator=gt(0))
    """With trainer.teacher: the jobs that it plays. Its successes are examples too."""
    sft_updates: int = attrs.field(default=40, validator=gt(0))
    """Updates on the examples, if there are any, before the first round."""
    sft_rate_factor: float = attrs.field(default=5.0, validator=gt(0))
    """Those use this multiple of learning_rate. At their rate, rounds undo what was learnt."""
    substitution: float = attrs.field(default=0.5, validator=[ge(0), le(1)])
    """The share of right conversations that are trained on with their copied names changed."""
    rehearse: bool = True
    """Beside the examples, train on the base model's own answers to a few general questions."""
    rounds: int = attrs.field(default=6, validator=ge(0), metadata=rlkernel.ADJUSTABLE)
    """Updates that each play batch_size jobs, unless `epochs` or `stop` sets a limit."""
    tries: int = attrs.field(default=4, validator=gt(0))
    """The episodes that the search plays for a job that the student fails."""
    steps_per_batch: int = attrs.field(default=14, validator=gt(0))
    """Optimiser steps in each round."""
    episodes_per_step: int = attrs.field(default=4, validator=gt(0))
    """Those that a step trains on, on each rank: the new ones, and then replayed ones."""

    @property
    def task(self) -> type[Task[Any]]:
        return ExpertIterationTask

    @property
    def samples_per_prompt(self) -> int:
        return self.tries

    @property
    def writes(self) -> bool:
        return True

    def check(self, options: DistillConfig, run: rlkernel.Run) -> None:
        if run.config.env is None:
            raise rlkernel.InputError("expert_iteration plays episodes; add env.use=tools")
        super().check(options, run)

    def needs_logits(self, run: rlkernel.Run) -> str | None:
        users = [
            term for term in self.losses(run) if getattr(term.instance, "needs_teacher", False)
        ]
        return f"it has no logits for losses.{users[0].label}" if users else None


@attrs.define(eq=False)
class _Likelihood:
    """The loss, which also sums itself by sequence, for the replay's priorities."""

    sums: collections.defaultdict[Example, float] = attrs.Factory(
        lambda: collections.defaultdict(float)
    )

    @rlkernel.hookimpl
    def compute_loss(self, batch: TokenBatch) -> torch.Tensor:
        losses = batch.cross_entropy()
        for row, loss in zip(batch.rows.tolist(), losses.tolist(), strict=True):
            self.sums[batch.examples[row]] += loss
        return losses.mean()


@attrs.define(kw_only=True, eq=False, slots=False)
class ExpertIterationTask(SamplingTask[ExpertIteration]):
    _replay: Replay = attrs.field(init=False, factory=Replay)
    _new: list[list[Lesson]] = attrs.field(init=False, factory=list)
    """For each of this round's steps still to come, its new episodes, from all ranks."""

    @functools.cached_property
    def worked(self) -> list[Worked]:
        options, rows, found = self.pair.options, self.dataset.rows, []
        has_own_start = options.data or options.teacher or options.initial_weights
        if path := self.options.examples or (
            None if has_own_start else self._rollouts.env.examples
        ):
            found += read_examples(self._rollouts, path, rows.test)
        if options.teacher:
            order = rlkernel.derive_rng(self.run.seed, "teacher").permutation(len(rows.train))
            jobs = list(rows.train.at(order[: self.options.teacher_jobs]))
            found += teachers_examples(self._rollouts, jobs, _TEACHERS_ATTEMPTS)
        return found

    @property
    def shots(self) -> Iterable[Conversation]:
        return most_varied([each.conversation for each in self.worked])

    @property
    def length(self) -> int:
        rounds = super().length if self.pair.options.epochs else self.options.rounds
        return self._sft_updates + rounds

    @property
    def steps_per_batch(self) -> int:
        return 1 if self._is_fine_tuning else self.options.steps_per_batch

    @property
    def progress(self) -> float:
        """Fine-tuning has a schedule of its own, so that "SFT alone" is a fair baseline."""
        run, first = self.run, self._sft_updates
        if self._is_fine_tuning:
            return max(run.progress, (run.step - 1) / first)
        start = first / (run.config.stop.updates or self.length + 1e-9)
        return max(0.0, (run.progress - start) / (1 - start)) if start < 1 else run.progress

    @property
    def rate_factor(self) -> float:
        return self.options.sft_rate_factor if self._is_fine_tuning else 1.0

    def check_rows(self) -> None:
        super().check_rows()
        if self.run.training and not (self.worked or self.pair.options.initial_weights):
            self.run.log.warning("cold_start", message=_COLD_START)

    def train_step(self) -> StepOutput:
        size = self.options.episodes_per_step * self.run.ranks
        if self._is_fine_tuning:
            worked, general = self._next_examples(size), self._next_rehearsed()
            originals = [each.examples for each in worked]
            return self._imitate(self._varied(worked) + general, originals + general)
        self._new = self._new or self._play_round()
        new = self._new.pop()
        rng = rlkernel.derive_rng(self.run.seed, "replay", self.run.step, len(self._new))
        replayed = self._replay.draw(max(_LEAST_REPLAYED, size - len(new)), rng)
        return self._imitate(new + replayed, new + replayed)

    def end_update(self) -> None:
        if self.run.step == self._sft_updates:
            self.pair.student.keep_as_fine_tuned()

    def state(self) -> Any:
        return self._replay.as_json()

    def load_state(self, state: Any) -> None:
        self._replay = Replay.from_json(state)

    @property
    def _rollouts(self) -> Rollouts:
        assert self.rollouts is not None
        return self.rollouts

    @functools.cached_property
    def _rehearsal(self) -> list[Example]:
        return rehearsal(self._rollouts)

    @functools.cached_property
    def _substitution(self) -> Substitution:
        return Substitution(self.pair.encoder)

    @property
    def _sft_updates(self) -> int:
        return self.options.sft_updates if self.worked else 0

    @property
    def _is_fine_tuning(self) -> bool:
        return self.run.step <= self._sft_updates

    def _next_examples(self, count: int) -> list[Worked]:
        """They are shuffled anew for each pass."""
        total, start = len(self.worked), (self.run.step - 1) * count
        passes = itertools.count(start // total)
        orders = (rlkernel.derive_rng(self.run.seed, "sft", n).permutation(total) for n in passes)
        order = itertools.islice(itertools.chain.from_iterable(orders), start % total, None)
        return [self.worked[index] for index in itertools.islice(order, count)]

    def _next_rehearsed(self) -> list[Lesson]:
        """One in every second update. The replay then brings back any that is being forgotten."""
        if self.run.step % 2 or not self.options.rehearse:
            return []
        return [(self._rehearsal[self.run.step // 2 % len(self._rehearsal)],)]

    def _varied(self, worked: Sequence[Worked]) -> list[Lesson]:
        rng = rlkernel.derive_rng(self.run.seed, "substitution", self.run.step)
        return [
            self._substitution.apply(each, rng).examples
            if rng.random() < self.options.substitution
            else each.examples
            for each in worked
        ]

    def _play_round(self) -> list[list[Lesson]]:
        jobs = list(self.batch(self.run.step - self._sft_updates))
        own = self._mend(jobs) if jobs else []
        new = [lesson for part in self.run.gather(own) for lesson in part]
        return [new[step :: self.steps_per_batch] for step in range(self.steps_per_batch)]

    def _mend(self, jobs: Sequence[Record]) -> list[Lesson]:
        """The episodes that the search has improved, and some that needed none."""
        run, (greedy, best) = self.run, search(self._rollouts, jobs, self.options.tries)
        mended = [each for each in best if each.episode not in greedy.episodes]
        right = [each for each in best if each.episode in greedy.episodes and each.is_clean]
        greedy.record(run)
        run.record("episodes/success_after_search", np.mean([each.succeeded for each in best]))
        worst_first = np.argsort(greedy.total, kind="stable")[:_SHOWN].tolist()
        run.log.info("samples", samples=list(map(greedy.sample, worst_first)))
        kept = [Worked.of(each.episode) for each in right[: self.steps_per_batch]]
        lessons = [each.episode.examples(sound_only=True) for each in mended] + self._varied(kept)
        return list(filter(None, lessons))

    def _imitate(self, lessons: Sequence[Lesson], originals: Sequence[Lesson]) -> StepOutput:
        """Every rank is given all the lessons, trains on its share, and keeps the same replay.

        That keeps each one's original, since a variant that is seen once would keep a stale loss.
        """
        kept = dict(zip(lessons, originals, strict=True))
        own = list(kept)[self.run.rank :: self.run.ranks]
        cases, likelihood = list(map(Case, own)), _Likelihood()
        term = rlkernel.Component("losses", "likelihood", "likelihood", likelihood)
        tokens = supervised_tokens(cases)
        loss = self.backward(cases, [term, *self.losses], self.total(tokens), sampled=True)
        losses = {kept[lesson]: sum(likelihood.sums[each] for each in lesson) for lesson in own}
        for part in self.run.gather(losses):
            self._replay.update(part)
        return StepOutput(loss, tokens)
