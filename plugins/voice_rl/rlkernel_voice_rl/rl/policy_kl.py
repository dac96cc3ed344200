import attrs
import torch

import rlkernel
from rlkernel_voice_rl.batch import PolicyBatch


@attrs.frozen
class PolicyKL:
    """A KL penalty: the divergence from the model as it was before RL, in nats a step."""

    @rlkernel.hookimpl
    def compute_loss(self, batch: PolicyBatch) -> torch.Tensor:
        return torch.distributions.kl_divergence(batch.policy, batch.original).sum(-1).mean()
