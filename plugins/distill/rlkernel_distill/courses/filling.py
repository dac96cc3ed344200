"""Asking the teacher, ahead of time, all that a run will need of it."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from rlkernel_distill.courses.course import Course, examples_of
from rlkernel_distill.courses.dialogues import Dialogues
from rlkernel_distill.data.records import Record
from rlkernel_distill.models import packing

if TYPE_CHECKING:
    from rlkernel_distill.models.pair import Pair

_LOW_MASS = 0.9
_QUIET_SECONDS = 30


def fill_for_training(courses: Sequence[Course], pair: Pair, updates: int | None) -> None:
    """Cache the rows of the first ``updates`` updates, or all rows, and the validation rows."""
    mass, tokens = 0.0, 0
    for course in courses:
        validation = () if pair.run.rank else course.splits.rows["validation"]
        cases = itertools.chain(
            course.stream(_reporting(_visited(course, updates), course), pair),
            course.stream(validation, pair, held_out=True),
        )
        targets = (target for case in cases for target in case.targets)
        for group in packing.groups(targets, lambda target: [target], pair.budget.teacher_tokens):
            kept = pair.teacher.kept_mass(group)
            mass, tokens = mass + float(kept.sum()), tokens + len(kept)
    # Each rank has read its own part, and in later epochs will want the others'.
    mass, tokens = map(sum, zip(*pair.run.gather((mass, tokens)), strict=True))
    if tokens:
        _report_mass(pair, mass / tokens)


def fill_for_testing(courses: Sequence[Course], pair: Pair) -> None:
    for course in courses:
        if isinstance(course, Dialogues) and course.options.teacher:
            for group in course.tests(pair):
                pair.teacher.states(examples_of(group))


def _visited(course: Course, updates: int | None) -> Iterable[Record]:
    if isinstance(course, Dialogues) and course.options.on_policy == 1:
        return ()
    steps = range(1, 1 + (course.epoch if updates is None else min(updates, course.epoch)))
    return itertools.chain.from_iterable(map(course.batch, steps))


def _reporting(records: Iterable[Record], course: Course) -> Iterator[Record]:
    spoke = time.monotonic()
    for count, record in enumerate(records):
        if time.monotonic() - spoke > _QUIET_SECONDS:
            message = f"The teacher has read {count:,} rows of {course.splits.path.name}"
            course.run.log.info("filling", message=message)
            spoke = time.monotonic()
        yield record


def _report_mass(pair: Pair, mass: float) -> None:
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
