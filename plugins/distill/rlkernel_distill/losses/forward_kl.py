from typing import ClassVar

import attrs
import torch

import rlkernel
from rlkernel_distill.batches import TokenBatch
from rlkernel_distill.losses.divergence import Divergence


@attrs.define(kw_only=True)
class ForwardKL(Divergence):
    """Cover all that the teacher might say: KL(teacher ‖ student).

    With no teacher, the row's own token is the certain target, and this is ``likelihood``.
    """

    needs_teacher: ClassVar[bool] = False

    @rlkernel.hookimpl
    def compute_loss(self, batch: TokenBatch) -> torch.Tensor:
        if not batch.has_teacher:
            return batch.cross_entropy().mean()
        return batch.forward_kl(self.temperature).mean() * self.temperature**2
