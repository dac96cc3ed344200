"""An optimiser for one of a trainer's models."""

import torch

import rlkernel
import rlkernel.torch


class Stepper:
    def __init__(self, model: torch.nn.Module, max_grad_norm: float, prefix: str = "") -> None:
        self.max_grad_norm, self.prefix = max_grad_norm, prefix
        self.optimizer = torch.optim.Adam(model.parameters(), fused=True)

    def step(self, run: rlkernel.Run, rate: float) -> None:
        """Spend the mean of the gradients that the ranks have gathered."""
        rlkernel.torch.step(
            run, self.optimizer, rate, self.max_grad_norm, share=1 / run.ranks, prefix=self.prefix
        )
