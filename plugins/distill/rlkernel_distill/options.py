"""The trainer component ``distill``."""

from typing import Annotated, Any, ClassVar

import attrs

import rlkernel
from rlkernel_distill import migrations
from rlkernel_distill.algorithms.algorithm import Algorithm
from rlkernel_distill.batches import TokenBatch
from rlkernel_distill.config import DistillConfig
from rlkernel_distill.text_batch import TextBatch


def _algorithm_first(_cls: type, fields: list[Any]) -> list[Any]:
    return sorted(fields, key=lambda field: field.name != "algorithm")


@attrs.define(kw_only=True, field_transformer=_algorithm_first)
class Distill(DistillConfig):
    """Train a language model from a teacher, your rows, your rewards or preferences."""

    reward_batch: ClassVar = TextBatch
    loss_batch: ClassVar = TokenBatch
    distributed: ClassVar = True
    obsolete_options = staticmethod(migrations.obsolete_options)
    migrations: ClassVar = migrations.MIGRATIONS

    algorithm: Annotated[
        rlkernel.Component[Algorithm], rlkernel.Kind("distill_algorithms", inline=True)
    ] = "distillation"  # type: ignore[assignment]
    """distillation (SFT, with no teacher), grpo on rewards, dpo or simpo on preferences, or yours,
    as FILE.py:NAME. Its own options are written among the trainer's."""

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if not isinstance(self.algorithm.instance, Algorithm):
            raise ValueError("algorithm must be a subclass of rlkernel_distill.Algorithm")

    @property
    def sends_to(self) -> list[str]:
        return [self.endpoint.base_url] if self.endpoint else []

    @rlkernel.hookimpl
    def make_trainer(self, run: rlkernel.Run) -> rlkernel.Trainer:
        from rlkernel_distill.trainer import DistillTrainer

        if self.endpoint:
            self.endpoint.check_keys(run)
        return DistillTrainer(self, self.algorithm, run)
