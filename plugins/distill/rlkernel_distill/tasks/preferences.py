"""Training on chosen and rejected replies. The losses are ``modules/dpo.py`` and SimPO's."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs

import rlkernel
from rlkernel import Score
from rlkernel_distill.batches import Case, chunks
from rlkernel_distill.data.prompts import Prompt
from rlkernel_distill.data.records import Record
from rlkernel_distill.tasks.backward import backward_losses, hidden_states
from rlkernel_distill.tasks.module import ModuleTask
from rlkernel_distill.tasks.task import (
    StepOutput,
    examples_of,
    micro_batches,
    supervised_tokens,
    teacher_outputs,
)

if TYPE_CHECKING:
    from rlkernel_distill.model_pair import ModelPair


@attrs.frozen(kw_only=True, eq=False)
class PreferenceTask(ModuleTask):
    losses: Sequence[rlkernel.Component[Any]]
    """The config's, which act on the chosen replies."""

    def train_step(self, pair: ModelPair) -> StepOutput:
        cases = self.cases(self.batch(self.run.step), pair)
        output = self._loss(cases, pair, sum(self.run.gather(len(cases))))
        tokens = sum(self.run.gather(supervised_tokens(_chosen(cases))))
        return attrs.evolve(output, loss=output.loss + self._losses(cases, pair, tokens))

    def validation_loss(self, cases: Sequence[Case], pair: ModelPair) -> StepOutput:
        output, tokens = super().validation_loss(cases, pair), supervised_tokens(_chosen(cases))
        return attrs.evolve(output, loss=output.loss + self._losses(cases, pair, tokens))

    def prompt(self, record: Record) -> Prompt:
        return Prompt.of_pair(record)

    def _losses(self, cases: Sequence[Case], pair: ModelPair, tokens: int) -> float:
        total = 0.0
        for group in micro_batches(_chosen(cases) if self.losses else [], pair):
            examples = examples_of(group)
            with hidden_states(pair.student, examples) as states:
                parts = chunks(pair.student, examples, states, teacher_outputs(group, pair))
                total += backward_losses(self.run, self.losses, parts, tokens)
        return total

    def _labelled(self, scores: Mapping[str, Score]) -> dict[str, Score]:
        return {{"score": "preference accuracy"}.get(name, name): s for name, s in scores.items()}

    def _case(self, record: Record, pair: ModelPair) -> Case:
        case = super()._case(record, pair)
        if case.examples[0] == case.examples[1]:
            pair.encoder.warnings.add("`chosen` and `rejected` are the same, which teaches nothing")
        taught = bool(pair.has_teacher_logits and self.losses)
        return attrs.evolve(case, targets=case.examples[:taught])


def _chosen(cases: Sequence[Case]) -> list[Case]:
    return [attrs.evolve(case, examples=case.examples[:1]) for case in cases]
