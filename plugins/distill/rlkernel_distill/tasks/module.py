"""The task of a skill module: its rows, under its own loss and score."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from rlkernel import Score
from rlkernel_distill.batches import Case, ModuleBatch, supervised_tokens
from rlkernel_distill.data.encoding import share_prompts
from rlkernel_distill.data.records import Record
from rlkernel_distill.tasks.supervised import SupervisedTask
from rlkernel_distill.tasks.task import StepOutput


class ModuleTask(SupervisedTask[Any]):
    def loss(self, cases: Sequence[Case], *, held_out: bool = False) -> StepOutput:
        total, count = 0.0, self.total(len(cases), held_out=held_out)
        with self.pair.student.learning():
            for group in self.micro_batches(cases):
                batch = ModuleBatch(
                    cases=group,
                    student=self.pair.student,
                    teacher=self._teacher(group),
                    record=lambda name, value: self.run.record(
                        f"modules/{self.component.label}/{name}", value
                    ),
                )
                loss = self.run.loss(batch, len(group) / count, of=[self.component])
                total += loss.item()
                if loss.requires_grad:
                    loss.backward()
        return StepOutput(total, supervised_tokens(cases))

    def score(self) -> Mapping[str, Score]:
        cases = self.cases(self.dataset.rows.test)
        with self.component.blamed("score"):
            scores = self.options.score(cases, self.pair.student)
            if not isinstance(scores.get("score"), Score):
                raise TypeError("it must return a mapping with a Score under the key 'score'")
        return self._labelled(scores)

    def baseline(self) -> Mapping[str, Score]:
        cases = self.cases(self.dataset.rows.test)
        with self.component.blamed("baseline"):
            return self._labelled(self.options.baseline(cases))

    def _labelled(self, scores: Mapping[str, Score]) -> dict[str, Score]:
        return {f"{self.label}/{name}": score for name, score in scores.items()}

    def prepare(self, record: Record) -> Case:
        module, pair = self.options, self.pair
        with self.component.blamed(f"prepare, at {record.place}"):
            case: Case = module.prepare(module.read(record), pair.encoder)
            examples, targets = share_prompts(case.examples), share_prompts(case.targets)
            case = attrs.evolve(case, examples=examples, targets=targets)
            wanted = [example.labels for example in case.examples]
        if case.targets and [target.labels for target in case.targets] != wanted:
            raise record.mistake(
                f"{self.component} gives the teacher other labels than the student; "
                "if the row was cut, raise trainer.max_length"
            )
        taught = case.targets and (pair.has_teacher_logits or module.self_taught)
        return case if taught else attrs.evolve(case, targets=())
