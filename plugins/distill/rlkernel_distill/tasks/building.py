"""Building a config's tasks. Every row is checked here, before any model is touched."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import attrs

import rlkernel
import rlkernel.torch
from rlkernel_distill import migrations
from rlkernel_distill.agents import AgentType
from rlkernel_distill.config import LEAST_BATCH_SIZE, DistillConfig
from rlkernel_distill.data import conversations, splits
from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.data.encoding import as_conversation
from rlkernel_distill.data.prompts import Prompt
from rlkernel_distill.data.records import Record, columns
from rlkernel_distill.data.splits import DataFile, Dataset
from rlkernel_distill.losses.forward_kl import ForwardKL
from rlkernel_distill.losses.likelihood import Likelihood
from rlkernel_distill.modules.dpo import Dpo
from rlkernel_distill.modules.ethics import Ethics
from rlkernel_distill.modules.module import SAMPLES, AnyModule
from rlkernel_distill.tasks.distillation import DistillationTask
from rlkernel_distill.tasks.grpo import GrpoTask
from rlkernel_distill.tasks.module import ModuleTask
from rlkernel_distill.tasks.preferences import PreferenceTask
from rlkernel_distill.tasks.task import Task
from rlkernel_distill.tasks.teacher_answers import TeacherAnswers

_MOST_BATCH_SIZE, _LEAST_UPDATES = 64, 50


def build_tasks(options: DistillConfig, run: rlkernel.Run) -> list[Task]:
    """The main task, and then one for each module that is enabled."""
    agent = options.agents[options.agent] if options.agent else AgentType()
    modules = [module for module in options.modules.values() if module.instance.enabled]
    tasks: list[Task] = [_main_task(options, run, agent)]
    tasks += [_module_task(module, options, run, agent) for module in modules]
    if modules:
        datasets = splits.keep_apart(run, "trainer.modules", [task.dataset for task in tasks])
        tasks = [attrs.evolve(t, dataset=d) for t, d in zip(tasks, datasets, strict=True)]
    for task in tasks:
        if run.training and not task.dataset.rows.train and (task.trains or not modules):
            raise rlkernel.InputError(f"{task.dataset.path} has no training rows")
    return tasks


def _main_task(options: DistillConfig, run: rlkernel.Run, agent: AgentType) -> Task:
    losses = _losses(options, run)
    readers: dict[str, tuple[str, Callable[[Record], Conversation]]] = {
        "distillation": ("chat.jsonl", functools.partial(_question, options, run)),
        "grpo": ("orders.jsonl", lambda record: Prompt.read(record).conversation),
        "dpo": ("ethics.jsonl", functools.partial(_preference_question, run)),
        "simpo": ("ethics.jsonl", functools.partial(_preference_question, run)),
    }
    sample, question = readers[options.algorithm]
    path = agent.data or options.data or SAMPLES / sample
    dataset = _dataset(path, question, options, run)
    rows = len(dataset.rows.train) // (options.accumulation * run.ranks)
    device = rlkernel.torch.choose_device(options.student_device or run.device)
    batch_size = options.batch_size or default_batch_size(rows, device)
    common: dict[str, Any] = {
        "run": run,
        "label": "trainer.data",
        "dataset": dataset,
        "batch_size": batch_size * options.accumulation,
    }
    if options.algorithm == "distillation":
        written = TeacherAnswers(run, options, dataset.columns)
        return DistillationTask(**common, terms=losses, options=options, written=written)
    if options.algorithm == "grpo":
        return GrpoTask(**common, terms=losses, options=options)
    module: AnyModule = Dpo(beta=options.beta or 0.1)
    if options.algorithm == "simpo":
        module = Ethics(beta=options.beta or 2.0, margin=options.margin, likelihood_weight=0)
    term = rlkernel.Component("losses", options.algorithm, options.algorithm, module)
    return PreferenceTask(**common, terms=[term], losses=losses)


def default_batch_size(rows: int, device: str) -> int:
    """A GPU takes many rows in the time of a few, but an epoch still needs enough updates."""
    most = _MOST_BATCH_SIZE if device.startswith("cuda") else LEAST_BATCH_SIZE
    return max(LEAST_BATCH_SIZE, min(rows // _LEAST_UPDATES, most))


def _dataset(
    path: Path,
    question: Callable[[Record], Conversation],
    options: DistillConfig,
    run: rlkernel.Run,
) -> Dataset:
    def read(file: Path) -> DataFile:
        return DataFile.read(file, question)

    test = read(options.test_data) if options.test_data else None
    # Rewards need rows for few-shot, and only the rows can tell what an older run trained on.
    needed = run.training or not test or run.config.rewards
    wanted = needed or (path.is_file() and not migrations.stores_its_split(run))
    data = read(path) if wanted else DataFile(path)
    return _split("trainer.data", data, test, question, options, run)


def _split(
    key: str,
    data: DataFile,
    test_data: DataFile | None,
    read: Callable[[Record], object],
    options: DistillConfig,
    run: rlkernel.Run,
) -> Dataset:
    shares = {"validation_share": options.validation_share, "test_share": options.test_share}
    former = functools.partial(migrations.former_split, data, read, **shares)
    return splits.split(run, key, data, test_data, former=former, **shares)


def _losses(options: DistillConfig, run: rlkernel.Run) -> list[rlkernel.Component[Any]]:
    terms = list(run.config.losses.values())
    if not terms and options.algorithm == "distillation":
        terms = [rlkernel.resolve("losses", "forward_kl")]
    if options.endpoint and (problem := options.needs_logits(run.config.losses)):
        raise rlkernel.InputError(f"trainer.endpoint gives only text, so {problem}")
    chooses = (options.best_of or 1) > 1 or options.min_reward is not None
    if chooses and run.training and not run.config.rewards:
        raise rlkernel.InputError(
            "trainer.best_of and min_reward need a reward, as in rewards.right.use=exact_match"
        )
    if not terms and options.teacher and not options.modules:
        raise rlkernel.InputError("no loss uses trainer.teacher; add losses.reverse_kl.weight=0.1")
    if options.algorithm == "grpo" and run.training and not run.config.rewards:
        raise rlkernel.InputError("rewards: GRPO needs one, as in rewards.task.use=FILE.py:NAME")
    for term in terms:
        on_samples = options.algorithm == "grpo"
        if on_samples and isinstance(term.instance, Likelihood):
            raise rlkernel.InputError(
                f"losses.{term.label} has no answers to learn from in GRPO. Fine-tune with "
                "distill/chat first, and give that run as trainer.initial_weights"
            )
        needs_teacher = getattr(term.instance, "needs_teacher", False)
        if not options.teacher and (
            needs_teacher or (on_samples and isinstance(term.instance, ForwardKL))
        ):
            raise rlkernel.InputError(f"losses.{term.label} needs trainer.teacher")
        if term.label in options.modules:
            raise rlkernel.InputError(f"a loss and a module are both labelled {term.label!r}")
    return terms


def _question(options: DistillConfig, run: rlkernel.Run, record: Record) -> Conversation:
    conversation = conversations.read(record, learn_reference=options.learns_references)
    if not (conversation.teaches or options.on_policy or options.teacher_writes != "nothing"):
        raise record.mistake(
            f"the row has a prompt and no answer (found {', '.join(record.fields)}). Add one, set "
            "trainer.teacher_writes=missing or trainer.on_policy=1, or train against a reward with "
            "the recipe distill/reward"
        )
    if run.config.rewards:
        Prompt.read(record)
    return conversation.without_answer()


def _preference_question(run: rlkernel.Run, record: Record) -> Conversation:
    if run.config.rewards:
        columns(record)
    return as_conversation(conversations.read_preference(record)[0])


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

    def group(record: Record) -> str:
        module.read(record)
        return module.group_of(record)

    with component.blamed("read"):
        data = DataFile.read(path, group)
    return ModuleTask(
        run=run,
        label=component.label,
        dataset=_split(key, data, None, module.read, options, run),
        terms=[component],
        batch_size=module.batch_size,
        learning_rate=module.learning_rate,
    )
