"""From a config to its courses. Every row is checked here, before any model is touched."""

import functools
from typing import Any

import attrs

import rlkernel
from rlkernel_distill.agents import Agent
from rlkernel_distill.courses.course import Course
from rlkernel_distill.courses.dialogues import Dialogues
from rlkernel_distill.courses.skill import Skill
from rlkernel_distill.data import conversations, splits
from rlkernel_distill.data.records import Record
from rlkernel_distill.modules.module import SAMPLES, AnyModule
from rlkernel_distill.options import Distill


def read_courses(options: Distill, run: rlkernel.Run) -> list[Course]:
    """The main course, and then one for each module that is enabled."""
    agent = options.agents[options.agent] if options.agent else Agent()
    modules = [module for module in options.modules.values() if module.instance.enabled]
    courses: list[Course] = [_dialogues(options, run, agent)]
    courses += [_skill(module, options, run, agent) for module in modules]
    for course in courses:
        if run.training and not course.splits.rows["train"] and (course.trains or not modules):
            raise rlkernel.InputError(f"{course.splits.path} has no training rows")
    return courses


def _dialogues(options: Distill, run: rlkernel.Run, agent: Agent) -> Dialogues:
    terms = _losses(options, run)
    question = functools.partial(_question, options)
    path = agent.data or options.data or SAMPLES / "chat.jsonl"
    if options.test_data and not run.training:
        rows = splits.read_for_testing(options.test_data, question)
    else:
        rows = splits.read(path, question, options.validation_share, options.test_share)
        if options.test_data:
            test = splits.read_for_testing(options.test_data, question)
            parts, warnings = (
                {**rows.rows, "test": test.rows["test"]},
                rows.warnings + test.warnings,
            )
            rows = attrs.evolve(rows, rows=parts, warnings=warnings)
    return Dialogues(
        run=run,
        label="trainer.data",
        key="trainer.data",
        splits=rows,
        terms=terms,
        batch_size=options.batch_size * options.accumulation,
        options=options,
    )


def _losses(options: Distill, run: rlkernel.Run) -> list[rlkernel.Component[Any]]:
    terms = list(run.config.losses.values()) or [rlkernel.resolve("losses", "forward_kl")]
    for term in terms:
        if options.teacher is None and getattr(term.instance, "needs_teacher", False):
            raise rlkernel.InputError(f"losses.{term.label} needs trainer.teacher")
        if term.label in options.modules:
            raise rlkernel.InputError(f"a loss and a module are both labelled {term.label!r}")
    return terms


def _question(options: Distill, record: Record) -> object:
    conversation = conversations.read(record)
    if not (conversation.teaches or options.on_policy or options.teacher_writes != "nothing"):
        raise record.mistake(
            f"the row has a prompt and no answer (found {', '.join(record.fields)}). Add one, or "
            "set trainer.teacher_writes=missing or trainer.on_policy=1"
        )
    return conversation.without_answer()


def _skill(
    component: rlkernel.Component[AnyModule], options: Distill, run: rlkernel.Run, agent: Agent
) -> Skill:
    module, emphasis = component.instance, agent.emphasis(component.label)
    path = emphasis.data or module.data or module.sample
    key = f"trainer.modules.{component.label}.data"
    if path is None:
        raise rlkernel.InputError(f"{key}: is required")
    if emphasis.weight is not None:
        component = attrs.evolve(component, weight=emphasis.weight)
    with component.blamed("read"):
        rows = splits.read(path, module.read, options.validation_share, options.test_share)
    return Skill(
        run=run,
        label=component.label,
        key=key,
        splits=rows,
        terms=[component],
        batch_size=module.batch_size,
        learning_rate=module.learning_rate,
        has_teacher=options.teacher is not None,
    )
