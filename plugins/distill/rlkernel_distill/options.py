"""The trainer component ``distill``."""

from typing import ClassVar

import attrs

import rlkernel
from rlkernel_distill.batches import TokenBatch
from rlkernel_distill.config import DistillConfig


@attrs.define(kw_only=True)
class Distill(DistillConfig):
    """Distil a language model into a smaller one, or fine-tune one on your rows."""

    loss_batch: ClassVar = TokenBatch
    distributed: ClassVar = True

    @rlkernel.hookimpl
    def make_trainer(self, run: rlkernel.Run) -> rlkernel.Trainer:
        from rlkernel_distill.trainer import Distillation

        return Distillation(self, run)
