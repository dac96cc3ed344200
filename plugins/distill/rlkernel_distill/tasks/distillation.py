"""Supervised fine-tuning (SFT) and distillation, off-policy or on-policy (GKD)."""

from __future__ import annotations

import collections
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Literal

import attrs
import torch

import rlkernel
from rlkernel import Score
from rlkernel_distill.batches import Case, TokenBatch, chunks
from rlkernel_distill.config import DistillConfig
from rlkernel_distill.data import conversations
from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.data.encoding import Example
from rlkernel_distill.data.records import Record
from rlkernel_distill.losses.likelihood import Likelihood
from rlkernel_distill.models import packing
from rlkernel_distill.tasks.backward import backward_losses, hidden_states
from rlkernel_distill.tasks.task import (
    StepOutput,
    Task,
    examples_of,
    micro_batches,
    supervised_tokens,
    teacher_outputs,
)
from rlkernel_distill.tasks.teacher_answers import TeacherAnswers

if TYPE_CHECKING:
    from rlkernel_distill.model_pair import ModelPair

_BETTER: dict[str, Literal["higher", "lower"]] = {
    "kl": "lower",
    "agreement": "higher",
    "loss": "lower",
}


@attrs.frozen(kw_only=True, eq=False)
class DistillationTask(Task):
    """A case's label is its conversation. One with no examples is for the student to answer."""

    options: DistillConfig
    written: TeacherAnswers

    def samples_at(self, step: int) -> bool:
        """Whether an update is on-policy. Such updates are evenly spaced."""
        share = self.options.on_policy
        return math.floor(step * share + 1e-9) > math.floor((step - 1) * share + 1e-9)

    def cases(
        self, records: Iterable[Record], pair: ModelPair, *, held_out: bool = False
    ) -> list[Case]:
        """The rows, less any for which the teacher has no answer that can be used."""
        records = list(records)
        cases = dict(enumerate(super().cases(records, pair)))
        if asked := [i for i, case in cases.items() if self.teacher_answers(case.label, held_out)]:
            examples = self.written.examples([records[i] for i in asked], pair, held_out=held_out)
            for index, example in zip(asked, examples, strict=True):
                if example is None:
                    del cases[index]
                else:
                    cases[index] = self._of((example,), cases[index].label, pair)
        return list(cases.values())

    def teacher_answers(self, conversation: Conversation, held_out: bool = False) -> bool:
        writes = self.options.teacher_writes
        if writes == "nothing":  # Held-out text must not change as the student does.
            return held_out and not conversation.teaches
        return bool(conversation.messages) if writes == "all" else conversation.awaits_answer

    def train_step(self, pair: ModelPair) -> StepOutput:
        records = list(self.batch(self.run.step))
        if self.samples_at(self.run.step):
            fixed, unanswered = [], [self.case(record, pair) for record in records]
        else:
            cases = self.cases(records, pair)
            fixed = [case for case in cases if case.examples]
            unanswered = [case for case in cases if not case.examples]
        sampled = self._sample(unanswered, pair)
        own = supervised_tokens([*fixed, *sampled])
        tokens = sum(self.run.gather(own))
        loss = self._loss(fixed, pair, tokens) + self._loss(sampled, pair, tokens, sampled=True)
        return StepOutput(loss, own)

    def validation_loss(self, cases: Sequence[Case], pair: ModelPair) -> StepOutput:
        tokens = supervised_tokens(cases)
        return StepOutput(self._loss(cases, pair, tokens), tokens)

    def tests(self, pair: ModelPair) -> Iterator[list[Case]]:
        rows = rlkernel.track(self.dataset.rows.test, "Reading the test rows")
        return micro_batches(self.stream(rows, pair, held_out=True), pair)

    def score(self, pair: ModelPair) -> Mapping[str, Score]:
        head = pair.teacher.head() if pair.has_teacher_logits else None
        totals: dict[str, list[float]] = collections.defaultdict(list)
        counts: list[int] = []
        for group in self.tests(pair):
            examples, sizes = examples_of(group), [supervised_tokens([case]) for case in group]
            teacher = pair.teacher.exact(examples, pair.limits.logits, head) if head else None
            states = pair.student.states(examples)
            batches = (make(each) for each, make in chunks(pair.student, examples, states, teacher))
            parts = [_measures(batch) for batch in batches]
            for name in parts[0]:
                rows = torch.cat([part[name] for part in parts]).split(sizes)
                totals[name] += [float(row.sum()) for row in rows]
            counts += sizes
        return {
            name: Score.of_mean(sums, counts, percent=name == "agreement", better=_BETTER[name])
            for name, sums in totals.items()
        }

    def _case(self, record: Record, pair: ModelPair) -> Case:
        conversation = conversations.read(record, learn_reference=self.options.learns_references)
        encoder = pair.encoder
        if self.teacher_answers(conversation) and conversation.prefill:
            raise record.mistake(
                "trainer.teacher_writes has the teacher write whole answers; remove the "
                "assistant's words from the end of the prompt"
            )
        if self.teacher_answers(conversation) and not pair.has_teacher_logits:
            _refuse_tools(record, conversation)
        if not conversation.teaches:
            encoder.prompt(conversation, room=0)  # The template may refuse it.
        elif conversation.awaits_answer and self.options.teacher_writes == "nothing":
            encoder.warnings.add(
                "no answer follows the last message, so none is learnt; "
                "trainer.teacher_writes=missing has the teacher write one"
            )
        return self._of(encoder.examples(conversation), conversation, pair)

    def _of(
        self, examples: tuple[Example, ...], conversation: Conversation, pair: ModelPair
    ) -> Case:
        """A case, with targets for the teacher only if some loss uses its outputs."""
        uses_teacher = any(not isinstance(term.instance, Likelihood) for term in self.terms)
        return Case(
            examples, conversation, examples if pair.has_teacher_logits and uses_teacher else ()
        )

    def _sample(self, cases: Sequence[Case], pair: ModelPair) -> list[Case]:
        room = self.options.max_new_tokens
        prompts = [pair.encoder.prompt(case.label, room) for case in cases]
        replies = pair.student.generate(prompts, room, self.options.sampling_temperature)
        for reply in replies:
            self.run.record("sample_length", len(reply))
        return [Case((example,)) for example in map(Example.of_reply, prompts, replies)]

    def _loss(
        self, cases: Sequence[Case], pair: ModelPair, tokens: int, *, sampled: bool = False
    ) -> float:
        """These cases' part of the mean loss over ``tokens``, however they are divided up."""
        total, size = 0.0, self.batch_size // self.options.accumulation
        for start in range(0, len(cases), size):
            rows = cases[start : start + size]
            for span in packing.groups(
                rows, lambda case: case.examples, pair.limits.teacher_tokens
            ):
                if sampled or (span[0].targets and not self.options.cache.enabled):
                    pair.teacher.prefetch(examples_of(span))
                for group in micro_batches(span, pair):
                    examples = examples_of(group)
                    live = pair.teacher.live(examples, pair.limits.logits) if sampled else None
                    teacher = live or teacher_outputs(group, pair)
                    with hidden_states(pair.student, examples) as states:
                        parts = chunks(pair.student, examples, states, teacher, sampled=sampled)
                        total += backward_losses(self.run, self.terms, parts, tokens)
        return total


def _refuse_tools(record: Record, conversation: Conversation) -> None:
    """Each family of models spells a call in its own way, so text cannot carry one across."""
    if conversation.tools or any("tool_calls" in each for each in conversation.messages):
        raise record.mistake("a row with tools needs a local teacher with the student's tokenizer")


def _measures(batch: TokenBatch) -> dict[str, torch.Tensor]:
    """``(N,)`` for each measure, headline first."""
    if not batch.has_teacher:
        return {"loss": batch.cross_entropy()}
    agreement = batch.student_logits.argmax(1) == batch.teacher_logits.argmax(1)
    return {"kl": batch.forward_kl(), "agreement": agreement, "loss": batch.cross_entropy()}
