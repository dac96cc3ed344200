from typing import ClassVar

import attrs
import torch

import rlkernel
from rlkernel_distill.batches import ModuleBatch
from rlkernel_distill.data.records import Record
from rlkernel_distill.modules.module import SAMPLES
from rlkernel_distill.modules.multiple_choice import Choice, MultipleChoice


@attrs.define(kw_only=True)
class Empathy(MultipleChoice):
    """Pick the reply that fits how someone feels. Rows: prompt, choices, answer (from 0)."""

    sample: ClassVar = SAMPLES / "empathy.jsonl"

    sharpness: float = attrs.field(default=2.0, validator=attrs.validators.gt(0))
    """Scales the choices' mean log-probabilities before the softmax over them."""

    def read(self, record: Record) -> Choice:
        choices = record.texts("choices")
        if len(choices) < 2:
            raise record.mistake("`choices` must hold at least two")
        return Choice(record.text("prompt"), choices, record.index("answer", len(choices)))

    @rlkernel.hookimpl
    def compute_loss(self, batch: ModuleBatch) -> torch.Tensor:
        losses = [
            -(self.sharpness * mean_log_probs).log_softmax(0)[case.label.right]
            for case, mean_log_probs in zip(batch.cases, self.mean_log_probs(batch), strict=True)
        ]
        return torch.stack(losses).mean()
