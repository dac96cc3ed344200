from typing import ClassVar

import attrs
import torch
from attrs.validators import ge, gt

import rlkernel
from rlkernel_distill.batches import ModuleBatch
from rlkernel_distill.data import conversations
from rlkernel_distill.data.records import Record
from rlkernel_distill.modules.module import SAMPLES
from rlkernel_distill.modules.multiple_choice import Choice, MultipleChoice


@attrs.define(kw_only=True)
class Ethics(MultipleChoice):
    """Prefer one reply to another. Rows: prompt, chosen, rejected.

    The loss is SimPO (Meng, Xia and Chen, 2024), which needs no reference model.
    """

    sample: ClassVar = SAMPLES / "ethics.jsonl"

    beta: float = attrs.field(default=2.0, validator=gt(0))
    """Scales the chosen reply's margin, in mean log-probability a token."""
    margin: float = attrs.field(default=1.0, validator=ge(0))
    """The target for the scaled margin: SimPO's gamma."""
    likelihood_weight: float = attrs.field(default=0.1, validator=ge(0))
    """Also learn the chosen reply, so that the margin is not won by making both unlikely."""

    def read(self, record: Record) -> Choice:
        return Choice(*conversations.read_preference(record), right=0)

    @rlkernel.hookimpl
    def compute_loss(self, batch: ModuleBatch) -> torch.Tensor:
        chosen, rejected = torch.stack(self.mean_log_probs(batch)).unbind(1)
        batch.record("lead", (chosen - rejected).mean())
        preference = -torch.nn.functional.logsigmoid(self.beta * (chosen - rejected) - self.margin)
        return (preference - self.likelihood_weight * chosen).mean()
