"""Simple Preference Optimization (Meng, Xia and Chen, 2024)."""

import attrs
import torch
from attrs.validators import ge, gt

import rlkernel
from rlkernel_distill.algorithms.preferences import Preferences
from rlkernel_distill.batches import ModuleBatch


@attrs.define(kw_only=True)
class Simpo(Preferences):
    """Prefer chosen replies to rejected ones by a margin, with no reference model."""

    beta: float = attrs.field(default=2.0, validator=gt(0))
    """A reply's implicit reward is this times the mean log-probability of its tokens."""
    margin: float = attrs.field(default=1.0, validator=ge(0))
    """The target for the chosen reply's margin in reward: the paper's gamma."""

    @rlkernel.hookimpl
    def compute_loss(self, batch: ModuleBatch) -> torch.Tensor:
        chosen, rejected = torch.stack(self.mean_log_probs(batch)).unbind(1)
        lead = chosen - rejected
        batch.record("lead", lead.mean())
        return -torch.nn.functional.logsigmoid(self.beta * lead - self.margin).mean()
