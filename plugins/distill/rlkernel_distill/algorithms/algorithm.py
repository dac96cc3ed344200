"""The base class of algorithms."""

import abc
from pathlib import Path
from typing import Any, ClassVar

import rlkernel
from rlkernel_distill.config import DistillConfig
from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.data.prompts import Prompt
from rlkernel_distill.data.records import Record
from rlkernel_distill.episodes.component import Tools
from rlkernel_distill.episodes.jobs import read_job
from rlkernel_distill.tasks.sampling import SamplingTask
from rlkernel_distill.tasks.task import Task


class Algorithm(abc.ABC):
    """A way to learn from ``trainer.data``. Its attrs fields are options of the trainer.

    Subclass it, and name the class in the entry point group ``rlkernel.distill_algorithms``.
    """

    sample: ClassVar[Path | None] = None
    """The rows to use when ``trainer.data`` is not set."""

    @property
    @abc.abstractmethod
    def task(self) -> type[Task[Any]]:
        """The class that does its training."""

    @property
    def samples_per_prompt(self) -> int:
        """If it samples groups of answers, their size, so that an update's are written at once."""
        return 0

    @property
    def writes(self) -> bool:
        """Whether the teacher writes text for it to learn."""
        return False

    def prompt(self, record: Record) -> Prompt:
        """A row as a question, for rewards to score the student's answer to."""
        return Prompt.read(record)

    def question(self, record: Record, run: rlkernel.Run) -> Conversation:
        """Check a row, before any model loads, and return what it is held out by."""
        return (read_job if run.config.env else self.prompt)(record).conversation

    def losses(self, run: rlkernel.Run) -> list[rlkernel.Component[Any]]:
        return list(run.config.losses.values())

    def wants_sample(self, run: rlkernel.Run) -> bool:
        """Whether a run that has modules, and no ``trainer.data``, uses ``sample`` too."""
        return True

    def check(self, options: DistillConfig, run: rlkernel.Run) -> None:
        """Refuse a config that it cannot train, before any row is read."""
        if options.endpoint and (problem := self.needs_logits(run)):
            raise rlkernel.InputError(f"trainer.endpoint gives only text, so {problem}")
        if options.teacher and not (self.losses(run) or options.modules or self.writes):
            raise rlkernel.InputError(
                "no loss uses trainer.teacher; add losses.reverse_kl.weight=0.1"
            )
        env, samples = run.config.env, issubclass(self.task, SamplingTask)
        if env and not (samples and isinstance(env.instance, Tools)):
            raise rlkernel.InputError(
                "env: only env.use=tools will do, with the algorithm expert_iteration or grpo"
            )
        if samples and run.training and not (run.config.rewards or env):
            raise rlkernel.InputError(
                "rewards: this algorithm needs one, as in rewards.task.use=FILE.py:NAME"
            )
        for term in self.losses(run):
            if getattr(term.instance, "needs_teacher", False) and not options.teacher:
                raise rlkernel.InputError(f"losses.{term.label} needs trainer.teacher")
            if term.label in options.modules:
                raise rlkernel.InputError(f"a loss and a module are both labelled {term.label!r}")

    def needs_logits(self, run: rlkernel.Run) -> str | None:
        """Why a teacher that gives only text will not do, if it will not."""
        return "it has no logits for this algorithm, and can only write answers for distill/chat"
