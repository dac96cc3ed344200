import attrs
import torch

import rlkernel
from rlkernel_distill.batches import TokenBatch, kl
from rlkernel_distill.losses.divergence import Divergence


@attrs.define(kw_only=True)
class ReverseKL(Divergence):
    """Say nothing that the teacher would not: KL(student ‖ teacher)."""

    @rlkernel.hookimpl
    def compute_loss(self, batch: TokenBatch) -> torch.Tensor:
        student, teacher = batch.log_probs(self.temperature)
        return kl(student, teacher).mean() * self.temperature**2
