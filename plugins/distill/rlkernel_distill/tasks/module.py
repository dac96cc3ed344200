"""The task of a skill module: its rows, under its own loss and score."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import attrs

import rlkernel
from rlkernel import Score
from rlkernel_distill.batches import Case, ModuleBatch
from rlkernel_distill.data.encoding import share_prompts
from rlkernel_distill.data.records import Record
from rlkernel_distill.modules.module import AnyModule
from rlkernel_distill.tasks.task import (
    StepOutput,
    Task,
    micro_batches,
    supervised_tokens,
    teacher_outputs,
)

if TYPE_CHECKING:
    from rlkernel_distill.model_pair import ModelPair


@attrs.frozen(kw_only=True, eq=False)
class ModuleTask(Task):
    @property
    def module(self) -> rlkernel.Component[AnyModule]:
        return self.terms[0]

    def train_step(self, pair: ModelPair) -> StepOutput:
        cases = self.cases(self.batch(self.run.step), pair)
        return self._loss(cases, pair, sum(self.run.gather(len(cases))))

    def validation_loss(self, cases: Sequence[Case], pair: ModelPair) -> StepOutput:
        return self._loss(cases, pair, len(cases))

    def _loss(self, cases: Sequence[Case], pair: ModelPair, count: int) -> StepOutput:
        """These cases' part of the mean loss over ``count``."""
        total = 0.0
        with pair.student.learning():
            for group in micro_batches(cases, pair):
                batch = ModuleBatch(
                    cases=group,
                    student=pair.student,
                    teacher=teacher_outputs(group, pair),
                    record=lambda name, value: self.run.record(
                        f"modules/{self.module.label}/{name}", value
                    ),
                )
                loss = self.run.loss(batch, len(group) / count, of=self.terms)
                total += loss.item()
                if loss.requires_grad:
                    loss.backward()
        return StepOutput(total, supervised_tokens(cases))

    def score(self, pair: ModelPair) -> Mapping[str, Score]:
        cases = self.cases(self.dataset.rows.test, pair)
        with self.module.blamed("score"):
            scores = self.module.instance.score(cases, pair.student)
            if not isinstance(scores.get("score"), Score):
                raise TypeError("it must return a mapping with a Score under the key 'score'")
        return self._labelled(scores)

    def baseline(self, pair: ModelPair) -> Mapping[str, Score]:
        cases = self.cases(self.dataset.rows.test, pair)
        with self.module.blamed("baseline"):
            return self._labelled(self.module.instance.baseline(cases))

    def _labelled(self, scores: Mapping[str, Score]) -> dict[str, Score]:
        return {f"{self.label}/{name}": score for name, score in scores.items()}

    def _case(self, record: Record, pair: ModelPair) -> Case:
        module = self.module.instance
        with self.module.blamed(f"prepare, at {record.place}"):
            case = module.prepare(module.read(record), pair.encoder)
            examples, targets = share_prompts(case.examples), share_prompts(case.targets)
            case = attrs.evolve(case, examples=examples, targets=targets)
            wanted = [example.labels for example in case.examples]
        if case.targets and [target.labels for target in case.targets] != wanted:
            raise record.mistake(
                f"{self.module} gives the teacher other labels than the student; "
                "if the row was cut, raise trainer.max_length"
            )
        taught = pair.has_teacher_logits or module.self_taught
        return case if taught else attrs.evolve(case, targets=())
