"""Building a config's tasks. Every row is checked here, before any model is touched."""

import functools
from typing import Any

import attrs

import rlkernel
from rlkernel_distill.agents import AgentType
from rlkernel_distill.config import DistillConfig
from rlkernel_distill.data import conversations, splits
from rlkernel_distill.data.records import Record
from rlkernel_distill.modules.module import SAMPLES, AnyModule
from rlkernel_distill.tasks.distillation import DistillationTask
from rlkernel_distill.tasks.module import ModuleTask
from rlkernel_distill.tasks.task import Task


def build_tasks(options: DistillConfig, run: rlkernel.Run) -> list[Task]:
    """The main task, and then one for each module that is enabled."""
    agent = options.agents[options.agent] if options.agent else AgentType()
    modules = [module for module in options.modules.values() if module.instance.enabled]
    tasks: list[Task] = [_main_task(options, run, agent)]
    tasks += [_module_task(module, options, run, agent) for module in modules]
    for task in tasks:
        if run.training and not task.dataset.rows.train and (task.trains or not modules):
            raise rlkernel.InputError(f"{task.dataset.path} has no training rows")
    return tasks


def _main_task(options: DistillConfig, run: rlkernel.Run, agent: AgentType) -> DistillationTask:
    terms = _losses(options, run)
    question = functools.partial(_question, options)
    path = agent.data or options.data or SAMPLES / "chat.jsonl"
    if options.test_data and not run.training:
        rows = splits.read_for_testing(options.test_data, question)
    else:
        rows = splits.read(path, question, options.validation_share, options.test_share)
        if options.test_data:
            test = splits.read_for_testing(options.test_data, question)
            rows = rows.with_test(test.rows.test)
            rows = attrs.evolve(rows, warnings=rows.warnings + test.warnings)
    return DistillationTask(
        run=run,
        label="trainer.data",
        key="trainer.data",
        dataset=rows,
        terms=terms,
        batch_size=options.batch_size * options.accumulation,
        options=options,
    )


def _losses(options: DistillConfig, run: rlkernel.Run) -> list[rlkernel.Component[Any]]:
    terms = list(run.config.losses.values()) or [rlkernel.resolve("losses", "forward_kl")]
    for term in terms:
        if options.teacher is None and getattr(term.instance, "needs_teacher", False):
            raise rlkernel.InputError(f"losses.{term.label} needs trainer.teacher")
        if term.label in options.modules:
            raise rlkernel.InputError(f"a loss and a module are both labelled {term.label!r}")
    return terms


def _question(options: DistillConfig, record: Record) -> object:
    conversation = conversations.read(record)
    if not (conversation.teaches or options.on_policy or options.teacher_writes != "nothing"):
        raise record.mistake(
            f"the row has a prompt and no answer (found {', '.join(record.fields)}). Add one, or "
            "set trainer.teacher_writes=missing or trainer.on_policy=1"
        )
    return conversation.without_answer()


def _module_task(
    component: rlkernel.Component[AnyModule],
    options: DistillConfig,
    run: rlkernel.Run,
    agent: AgentType,
) -> ModuleTask:
    module, override = component.instance, agent.override(component.label)
    path = override.data or module.data or module.sample
    key = f"trainer.modules.{component.label}.data"
    if path is None:
        raise rlkernel.InputError(f"{key}: is required")
    if override.weight is not None:
        component = attrs.evolve(component, weight=override.weight)
    with component.blamed("read"):
        rows = splits.read(path, module.read, options.validation_share, options.test_share)
    return ModuleTask(
        run=run,
        label=component.label,
        key=key,
        dataset=rows,
        terms=[component],
        batch_size=module.batch_size,
        learning_rate=module.learning_rate,
        has_teacher=options.teacher is not None,
    )
