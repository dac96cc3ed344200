import attrs
import torch

import rlkernel
from rlkernel_distill.batches import TokenBatch


@attrs.define
class Likelihood:
    """Predict the rows' own answers, as in ordinary fine-tuning."""

    @rlkernel.hookimpl
    def compute_loss(self, batch: TokenBatch) -> torch.Tensor:
        if batch.sampled:  # The student's own samples are no answers to imitate.
            return batch.student_logits.new_zeros(())
        return batch.cross_entropy().mean()
