"""The base of algorithms that train on chosen and rejected replies."""

import abc
from collections.abc import Mapping, Sequence
from typing import ClassVar

import attrs
import torch

import rlkernel
from rlkernel import Score
from rlkernel_distill.algorithms.algorithm import Algorithm
from rlkernel_distill.batches import Case, ModuleBatch, supervised_tokens
from rlkernel_distill.data import conversations
from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.data.encoding import as_conversation
from rlkernel_distill.data.prompts import Prompt
from rlkernel_distill.data.records import Record, columns
from rlkernel_distill.modules.module import SAMPLES
from rlkernel_distill.modules.multiple_choice import Choice, Ranking
from rlkernel_distill.tasks.module import ModuleTask
from rlkernel_distill.tasks.task import StepOutput


class PreferenceTask(ModuleTask):
    """The algorithm's loss acts on pairs, like a module's. The config's act on chosen replies."""

    def prepare(self, record: Record) -> Case:
        case = super().prepare(record)
        if case.examples[0] == case.examples[1]:
            message = "`chosen` and `rejected` are the same, which teaches nothing"
            self.pair.encoder.warnings.add(message)
        taught = bool(self.pair.has_teacher_logits and self.losses)
        return attrs.evolve(case, targets=case.examples[:taught])

    def loss(self, cases: Sequence[Case], *, held_out: bool = False) -> StepOutput:
        output = super().loss([attrs.evolve(c, targets=()) for c in cases], held_out=held_out)
        chosen = [attrs.evolve(case, examples=case.examples[:1]) for case in cases if self.losses]
        tokens = self.total(supervised_tokens(chosen), held_out=held_out)
        return attrs.evolve(output, loss=output.loss + self.backward(chosen, self.losses, tokens))

    def _labelled(self, scores: Mapping[str, Score]) -> dict[str, Score]:
        return {{"score": "preference accuracy"}.get(name, name): s for name, s in scores.items()}


class Preferences(Ranking, Algorithm):
    """An algorithm on pairs. A case's two examples are the chosen reply and the rejected one."""

    sample: ClassVar = SAMPLES / "ethics.jsonl"
    task = PreferenceTask

    @abc.abstractmethod
    def compute_loss(self, batch: ModuleBatch) -> torch.Tensor:
        """The mean loss over ``batch.cases``. Mark it with ``@rlkernel.hookimpl``."""

    def read(self, record: Record) -> Choice:
        return Choice(*conversations.read_preference(record), right=0)

    def prompt(self, record: Record) -> Prompt:
        return Prompt.of_pair(record)

    def question(self, record: Record, run: rlkernel.Run) -> Conversation:
        if run.config.rewards:  # They may read any field, so none is reported as unused.
            columns(record)
        return as_conversation(self.read(record).prompt)
