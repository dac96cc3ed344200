import math

import attrs
import torch
from attrs.validators import gt, lt

import rlkernel
from rlkernel_distill.batches import TokenBatch, kl
from rlkernel_distill.losses.divergence import Divergence


@attrs.define(kw_only=True)
class JensenShannon(Divergence):
    """Meet the teacher between the two KLs: generalised Jensen-Shannon divergence.

    β KL(teacher ‖ M) + (1 - β) KL(student ‖ M), where M = β teacher + (1 - β) student (Agarwal
    and others, 2024).
    """

    beta: float = attrs.field(default=0.5, validator=[gt(0), lt(1)])
    """Near 0 this acts like ``forward_kl``, and near 1 like ``reverse_kl``."""

    @rlkernel.hookimpl
    def compute_loss(self, batch: TokenBatch) -> torch.Tensor:
        student, teacher = batch.log_probs(self.temperature)
        mixture = torch.logaddexp(teacher + math.log(self.beta), student + math.log1p(-self.beta))
        divergence = self.beta * kl(teacher, mixture) + (1 - self.beta) * kl(student, mixture)
        return divergence.mean() * self.temperature**2
