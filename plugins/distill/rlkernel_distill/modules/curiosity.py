from collections.abc import Mapping, Sequence
from typing import ClassVar

import attrs
import torch
from attrs.validators import ge, min_len

import rlkernel
from rlkernel import Score
from rlkernel_distill.batches import Case, ModuleBatch
from rlkernel_distill.data.encoding import Encoder
from rlkernel_distill.data.records import Record
from rlkernel_distill.models.language_model import LanguageModel
from rlkernel_distill.modules.module import SAMPLES, Module


@attrs.frozen
class Request:
    prompt: str
    vague: bool
    reply: str | None
    """The question to ask, or the answer to give. A clear request may come with none."""


@attrs.define(kw_only=True)
class Curiosity(Module[Request]):
    """Ask when a request is vague, answer when it is clear. Rows: prompt, vague, question, answer.

    A reply shows which it will do by its first words, so the choice can be read off, and learnt,
    without sampling.
    """

    sample: ClassVar = SAMPLES / "curiosity.jsonl"

    asking: str = attrs.field(default="One question first:", validator=min_len(1))
    """How a reply that asks begins."""
    answering: str = attrs.field(default="Sure.", validator=min_len(1))
    """How a reply that answers begins."""
    likelihood_weight: float = attrs.field(default=0.5, validator=ge(0))
    """The weight of learning the right reply's words, beside learning the choice."""

    def read(self, record: Record) -> Request:
        if record.flag("vague"):
            return Request(record.text("prompt"), True, record.text("question"))
        answer = record.text("answer") if "answer" in record else None
        return Request(record.text("prompt"), False, answer)

    def prepare(self, row: Request, encoder: Encoder) -> Case:
        ask, answer = (
            encoder.exchange(row.prompt, each, stop=False) for each in (self.asking, self.answering)
        )
        opening = self.asking if row.vague else self.answering
        whole = encoder.exchange(row.prompt, f"{opening} {row.reply}") if row.reply else answer
        return Case((ask, answer, whole), row)

    @rlkernel.hookimpl
    def compute_loss(self, batch: ModuleBatch) -> torch.Tensor:
        found = batch.likelihoods()
        odds = torch.stack([ask.sum() - answer.sum() for ask, answer, _ in found])
        vague = odds.new_tensor([case.label.vague for case in batch.cases])
        batch.record("accuracy", ((odds > 0) == vague).float().mean())
        choice = torch.nn.functional.binary_cross_entropy_with_logits(odds, vague)
        words = -torch.stack([whole.mean() for *_, whole in found]).mean()
        return choice + self.likelihood_weight * words

    def score(self, cases: Sequence[Case], student: LanguageModel) -> Mapping[str, Score]:
        """AUROC of the odds of asking, as a sign of vagueness; and how often they point right."""
        found = student.likelihoods(example for case in cases for example in case.examples[:2])
        totals = torch.stack([each.sum() for each in found])
        odds, vague = (totals[0::2] - totals[1::2]).numpy(), [case.label.vague for case in cases]
        return {
            "score": Score.of_auroc(odds, vague),
            "accuracy": Score.of_share((odds > 0) == vague),
        }

    def baseline(self, cases: Sequence[Case]) -> Mapping[str, Score]:
        """Take a shorter request to be vaguer; for accuracy, always ask."""
        vague = [case.label.vague for case in cases]
        brevity = [-len(case.label.prompt) for case in cases]
        return {"score": Score.of_auroc(brevity, vague), "accuracy": Score.of_share(vague)}
