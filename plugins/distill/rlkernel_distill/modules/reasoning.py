import re
import statistics
from collections.abc import Mapping, Sequence
from typing import ClassVar

import attrs
import torch
from attrs.validators import ge, le

import rlkernel
from rlkernel import Score
from rlkernel_distill.batches import Case, ModuleBatch, TokenBatch
from rlkernel_distill.data.encoding import Encoder
from rlkernel_distill.data.records import Record
from rlkernel_distill.models.language_model import LanguageModel
from rlkernel_distill.modules.module import SAMPLES, Module

_CONCLUSION = "The answer is"
_NUMBER = re.compile(r"(?<!\w)-?\d[\d,]*(?:\.\d+)?")


@attrs.frozen
class Problem:
    prompt: str
    rationale: str
    answer: str

    def is_solved_by(self, reply: str) -> bool:
        """A number must be the reply's last; any other answer must end the reply."""
        answer = self.answer.strip()
        if not _NUMBER.fullmatch(answer):
            ending = rf"(?<!\w){re.escape(answer.rstrip('.'))}\W*$"
            return re.search(ending, reply, re.IGNORECASE) is not None
        numbers = [float(each.replace(",", "")) for each in [answer, *_NUMBER.findall(reply)[-1:]]]
        return numbers[1:] == numbers[:1]


@attrs.define(kw_only=True)
class Reasoning(Module[Problem]):
    """Write out a worked solution, then the answer. Rows: prompt, rationale, answer."""

    sample: ClassVar = SAMPLES / "reasoning.jsonl"

    rationale_weight: float = attrs.field(default=1.0, validator=ge(0))
    """The weight of the mean loss over the working."""
    answer_weight: float = attrs.field(default=0.25, validator=ge(0))
    """The weight of the mean loss over the closing sentence."""
    teacher_share: float = attrs.field(default=0.25, validator=[ge(0), le(1)])
    """How much of the loss is KL to the teacher, if there is one. The rest is likelihood."""
    max_new_tokens: int = attrs.field(default=192, validator=ge(0))
    """The longest solution written to measure exact match. 0 leaves that measure out."""

    def read(self, record: Record) -> Problem:
        return Problem(record.text("prompt"), record.text("rationale"), record.text("answer"))

    def prepare(self, row: Problem, encoder: Encoder) -> Case:
        solution = encoder.exchange(row.prompt, f"{row.rationale}\n{_CONCLUSION} {row.answer}.")
        working = len(encoder.exchange(row.prompt, row.rationale, stop=False).supervised)
        return Case((solution,), (row, working), (solution,) if self.teacher_share else ())

    @rlkernel.hookimpl
    def compute_loss(self, batch: ModuleBatch) -> torch.Tensor:
        spans = []
        for case, (losses,) in zip(batch.cases, batch.per_token(self._loss), strict=True):
            # Truncation may have left no closing sentence.
            spans += [
                part.sum() / max(1, len(part)) for part in losses.tensor_split([case.label[1]])
            ]
        rationale, answer = torch.stack(spans).view(-1, 2).mean(0)
        batch.record("rationale_loss", rationale)
        batch.record("answer_loss", answer)
        loss: torch.Tensor = self.rationale_weight * rationale + self.answer_weight * answer
        return loss

    def score(self, cases: Sequence[Case], student: LanguageModel) -> Mapping[str, Score]:
        """The share of right answers; and the mean log-probability of a token of the working.

        The closing sentence is left out, since its wording is learnt at once and shows nothing.
        """
        scores = {}
        if self.max_new_tokens:
            prompts = [case.label[0].prompt for case in cases]
            scores["exact_match"] = _solved(cases, student.reply(prompts, self.max_new_tokens))
        found = student.likelihoods(case.examples[0] for case in cases)
        workings = [each[: case.label[1]] for case, each in zip(cases, found, strict=True)]
        totals = [float(working.sum()) for working in workings]
        return scores | {"score": Score.of_mean(totals, list(map(len, workings)), better="higher")}

    def baseline(self, cases: Sequence[Case]) -> Mapping[str, Score]:
        """Always give the answer that is most often right in these cases."""
        commonest = statistics.mode(case.label[0].answer for case in cases)
        return {"exact_match": _solved(cases, [commonest] * len(cases))}

    def _loss(self, tokens: TokenBatch) -> torch.Tensor:
        if not tokens.has_teacher:
            return tokens.cross_entropy()
        return tokens.cross_entropy().lerp(tokens.forward_kl(), self.teacher_share)


def _solved(cases: Sequence[Case], replies: Sequence[str]) -> Score:
    pairs = zip(cases, replies, strict=True)
    return Score.of_share([case.label[0].is_solved_by(reply) for case, reply in pairs])
