"""Precomputing the teacher's answers and logits into its cache, so that it can be unloaded."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import rlkernel
from rlkernel_distill.data import conversations
from rlkernel_distill.data.records import Record
from rlkernel_distill.models import packing
from rlkernel_distill.tasks.distillation import DistillationTask
from rlkernel_distill.tasks.task import Task, examples_of

if TYPE_CHECKING:
    from rlkernel_distill.model_pair import ModelPair

_LOW_MASS = 0.9
_BLOCK_ROWS = 256  # Enough to keep an endpoint's requests, or a GPU's batches, side by side.


def write_answers(task: Task, pair: ModelPair, updates: int | None) -> None:
    """Have the teacher answer the rows of the first ``updates`` updates, and the held-out rows."""
    if not isinstance(task, DistillationTask) or task.options.teacher_writes == "nothing":
        return
    if task.run.training and task.trains:
        records, count = _training_rows(task, updates)
        rows = rlkernel.track(records, f"The teacher is answering {task.dataset.path.name}", count)
        while block := list(itertools.islice(rows, _BLOCK_ROWS)):
            asked = (each for each in block if task.teacher_answers(conversations.read(each)))
            task.written.choose(asked, pair)
        task.written.conclude()
        task.cases(_validation_rows(task), pair, held_out=True)
    if task.run.rank == 0:
        task.cases(task.dataset.rows.test, pair, held_out=True)
    pair.writer.release()


def precompute_training(tasks: Sequence[Task], pair: ModelPair, updates: int | None) -> None:
    """Cache the rows of the first ``updates`` updates, or all rows, and the validation rows."""
    mass, tokens = 0.0, 0
    for task in tasks:
        records, count = _training_rows(task, updates)
        doing = f"Caching the teacher's logits for {task.dataset.path.name}"
        cases = itertools.chain(
            task.stream(rlkernel.track(records, doing, count), pair),
            task.stream(_validation_rows(task), pair, held_out=True),
        )
        targets = (target for case in cases for target in case.targets)
        for group in packing.groups(targets, lambda target: [target], pair.limits.teacher_tokens):
            kept = pair.teacher.kept_mass(group)
            mass, tokens = mass + float(kept.sum()), tokens + len(kept)
    # Each rank has read its own part, and in later epochs will want the others'.
    mass, tokens = map(sum, zip(*pair.run.gather((mass, tokens)), strict=True))
    if tokens:
        _report_mass(pair, mass / tokens)


def precompute_test(tasks: Sequence[Task], pair: ModelPair) -> None:
    for task in tasks:
        if isinstance(task, DistillationTask) and pair.has_teacher_logits:
            for group in task.tests(pair):
                pair.teacher.states(examples_of(group))


def _training_rows(task: Task, updates: int | None) -> tuple[Iterable[Record], int]:
    """This rank's rows in the first epoch, and about how many they are."""
    if isinstance(task, DistillationTask) and task.options.on_policy == 1:
        return (), 0
    steps = range(1, 1 + (task.epoch if updates is None else min(updates, task.epoch)))
    return itertools.chain.from_iterable(map(task.batch, steps)), len(steps) * task.batch_size


def _validation_rows(task: Task) -> Iterable[Record]:
    """Those whose loss this rank will want. Rewards stand in for that of distillation."""
    by_rewards = isinstance(task, DistillationTask) and task.run.config.rewards
    return () if task.run.rank or by_rewards else task.dataset.rows.validation


def _report_mass(pair: ModelPair, mass: float) -> None:
    teacher, run = pair.teacher, pair.run
    message = (
        f"The top {teacher.top_k} logits keep {mass:.1%} of the teacher's probability at "
        f"temperature {max(teacher.temperatures):g}"
    )
    run.record("cache/kept_mass", mass)
    if mass < _LOW_MASS:
        advice = "; raise trainer.cache.top_k, or set trainer.cache.enabled=false"
        run.log.warning("cache", message=message + advice, kept_mass=mass)
    else:
        run.log.info("cache", message=message, kept_mass=mass)
