import statistics
from collections.abc import Mapping, Sequence
from typing import ClassVar

import attrs
import torch

import rlkernel
from rlkernel import Score
from rlkernel_distill.batches import Case, ModuleBatch
from rlkernel_distill.data.encoding import Encoder
from rlkernel_distill.data.records import Record
from rlkernel_distill.modules.module import SAMPLES
from rlkernel_distill.modules.multiple_choice import Choice, MultipleChoice


@attrs.define(kw_only=True)
class Empathy(MultipleChoice):
    """Pick the feeling, or the reply, that fits. Rows: prompt, choices, answer (from 0)."""

    sample: ClassVar = SAMPLES / "empathy.jsonl"

    sharpness: float = attrs.field(default=2.0, validator=attrs.validators.gt(0))
    """Scales the choices' mean log-probabilities before the softmax over them."""
    opening: str = ""
    """If set, each reply is given these words, and only the choice after them is scored. A choice
    of one word is then usually one token, so a row costs no more than its prompt."""

    def read(self, record: Record) -> Choice:
        choices = record.texts("choices")
        if len(choices) < 2:
            raise record.mistake("`choices` must hold at least two")
        return Choice(record.text("prompt"), choices, record.index("answer", len(choices)))

    def prepare(self, row: Choice, encoder: Encoder) -> Case:
        if not self.opening:
            return super().prepare(row, encoder)
        given = len(encoder.exchange(row.prompt, self.opening, stop=False).supervised)
        replies = (f"{self.opening} {choice}" for choice in row.replies)
        examples = [encoder.exchange(row.prompt, reply, stop=False) for reply in replies]
        return Case(tuple(attrs.evolve(e, supervised=e.supervised[given:]) for e in examples), row)

    @rlkernel.hookimpl
    def compute_loss(self, batch: ModuleBatch) -> torch.Tensor:
        losses = [
            -(self.sharpness * mean_log_probs).log_softmax(0)[case.label.right]
            for case, mean_log_probs in zip(batch.cases, self.mean_log_probs(batch), strict=True)
        ]
        return torch.stack(losses).mean()

    def baseline(self, cases: Sequence[Case]) -> Mapping[str, Score]:
        """The better of two rules: the longest choice, and the one that is most often right."""
        answers = [case.label.replies[case.label.right] for case in cases]
        commonest = statistics.mode(answers)
        constant = Score.of_share([answer == commonest for answer in answers])
        longest = super().baseline(cases)["score"]
        return {"score": max(longest, constant, key=lambda score: score.value)}
