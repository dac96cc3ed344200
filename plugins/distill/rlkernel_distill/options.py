"""The trainer component ``distill``."""

from typing import ClassVar

import attrs

import rlkernel
from rlkernel_distill.batches import TokenBatch
from rlkernel_distill.config import DistillConfig
from rlkernel_distill.text_batch import TextBatch


@attrs.define(kw_only=True)
class Distill(DistillConfig):
    """Train a language model from a teacher, your rows, your rewards or preferences."""

    reward_batch: ClassVar = TextBatch
    loss_batch: ClassVar = TokenBatch
    distributed: ClassVar = True

    @property
    def sends_to(self) -> list[str]:
        return [self.endpoint.base_url] if self.endpoint else []

    @rlkernel.hookimpl
    def make_trainer(self, run: rlkernel.Run) -> rlkernel.Trainer:
        from rlkernel_distill.trainer import Distillation

        if self.endpoint:
            self.endpoint.check_keys(run)
        return Distillation(self, run)
