import re
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

import attrs
import torch
from attrs.validators import ge, gt, le, min_len

import rlkernel
from rlkernel import Score
from rlkernel_distill.batches import Case, ModuleBatch, TokenBatch
from rlkernel_distill.data.encoding import Encoder
from rlkernel_distill.data.records import Record
from rlkernel_distill.models.language_model import LanguageModel
from rlkernel_distill.modules.module import SAMPLES, Module


@attrs.frozen
class Story:
    context: list[str]
    evidence: list[int]
    prompt: str
    answer: str


@attrs.define(kw_only=True)
class Memory(Module[Story]):
    """Find the facts that matter in a context. Rows: context, evidence, prompt, answer.

    This is context distillation: the student reads every statement, and is drawn towards a
    teacher that reads only the evidence.
    """

    sample: ClassVar = SAMPLES / "memory.jsonl"
    self_taught: ClassVar = True

    teacher_share: float = attrs.field(default=0.05, validator=[ge(0), le(1)])
    """How much of the loss is KL to the reader of the evidence. The rest is likelihood. Raise it
    only for a teacher that answers as briefly as the rows do, or the two will pull apart."""
    instruction: str = "Answer in as few words as you can."
    """Put after each question."""
    opening: str = attrs.field(default="Answer:", validator=min_len(1))
    """Put before each answer. A word that opens a reply has no space before it, so it is split
    into other tokens than in the context, and a small model cannot copy it from there."""
    max_new_tokens: int = attrs.field(default=8, validator=gt(0))
    """The longest answer written for the score."""

    def read(self, record: Record) -> Story:
        context = record.texts("context")
        evidence = sorted(record.indices("evidence", len(context)))
        return Story(context, evidence, record.text("prompt"), record.text("answer"))

    def prepare(self, row: Story, encoder: Encoder) -> Case:
        reply = f"{self.opening} {row.answer}"
        whole = encoder.exchange(self._question(row, row.context), reply)
        evidence = (row.context[index] for index in row.evidence)
        focused = encoder.exchange(self._question(row, evidence), reply)
        return Case((whole,), row, (focused,) if self.teacher_share else ())

    @rlkernel.hookimpl
    def compute_loss(self, batch: ModuleBatch) -> torch.Tensor:
        means = [losses.mean(0) for (losses,) in batch.per_token(self._losses)]
        answer, divergence = torch.stack(means).mean(0)
        batch.record("answer_loss", answer)
        if self.teacher_share:
            batch.record("kl", divergence)
        return torch.lerp(answer, divergence, self.teacher_share)

    def score(self, cases: Sequence[Case], student: LanguageModel) -> Mapping[str, Score]:
        """The share of greedy replies that are the answer, but for case, marks and articles.

        Every model is given the opening, so that none is marked down for not knowing it.
        """
        questions = [self._question(case.label, case.label.context) for case in cases]
        replies = student.reply(questions, self.max_new_tokens, self.opening)
        return {"score": _matches(cases, replies)}

    def baseline(self, cases: Sequence[Case]) -> Mapping[str, Score]:
        """Of all these cases' answers, the one that the context mentions most; in a tie, last."""
        answers = sorted({_normalised(case.label.answer) for case in cases})

        def guess(story: Story) -> str:
            text = _normalised(" ".join(story.context))
            return max(answers, key=lambda answer: (text.count(answer), text.rfind(answer)))

        return {"score": _matches(cases, [guess(case.label) for case in cases])}

    def _question(self, story: Story, statements: Iterable[str]) -> str:
        return "\n".join([*statements, "", f"{story.prompt} {self.instruction}".strip()])

    def _losses(self, tokens: TokenBatch) -> torch.Tensor:
        answer = tokens.cross_entropy()
        return torch.stack([answer, tokens.forward_kl() if tokens.has_teacher else answer], dim=1)


def _matches(cases: Sequence[Case], replies: Sequence[str]) -> Score:
    pairs = zip(cases, replies, strict=True)
    return Score.of_share(
        [_normalised(reply) == _normalised(case.label.answer) for case, reply in pairs]
    )


def _normalised(text: str) -> str:
    words = re.findall(r"\w+", text.casefold())
    return " ".join([word for word in words if word not in {"a", "an", "the"}] or words)
