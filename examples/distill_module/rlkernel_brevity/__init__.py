"""A distillation module for one-sentence answers."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import attrs
import torch

import rlkernel
from rlkernel_distill import Case, Encoder, LanguageModel, Module, ModuleBatch, Record, Score


@attrs.define(kw_only=True)
class Brevity(Module[tuple[str, str]]):
    """Stop once the question is answered. Rows: prompt, and a short answer."""

    sample: ClassVar = Path(__file__).with_name("sample.csv")

    most_words: int = attrs.field(default=25, validator=attrs.validators.gt(0))
    """The longest reply that scores."""

    def read(self, record: Record) -> tuple[str, str]:
        return record.text("prompt"), record.text("answer")

    def prepare(self, row: tuple[str, str], encoder: Encoder) -> Case:
        return Case((encoder.exchange(*row),), label=row[0])

    @rlkernel.hookimpl
    def compute_loss(self, batch: ModuleBatch) -> torch.Tensor:
        """The stop token counts for as much as all the words before it."""
        return -torch.stack([each[:-1].mean() + each[-1] for (each,) in batch.likelihoods()]).mean()

    def score(self, cases: Sequence[Case], student: LanguageModel) -> dict[str, Score]:
        replies = student.reply([case.label for case in cases], 2 * self.most_words)
        return {"score": Score.of_share([0 < len(r.split()) <= self.most_words for r in replies])}
