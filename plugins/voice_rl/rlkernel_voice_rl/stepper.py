"""An optimiser for one of a trainer's models."""

import attrs
import torch

import rlkernel
import rlkernel.torch


@attrs.frozen
class Stepper:
    optimizer: torch.optim.Optimizer
    max_grad_norm: float
    prefix: str = ""

    @classmethod
    def adam(cls, model: torch.nn.Module, max_grad_norm: float) -> "Stepper":
        return cls(torch.optim.Adam(model.parameters(), fused=True), max_grad_norm)

    def step(self, run: rlkernel.Run, rate: float) -> None:
        """Spend the mean of the gradients that the ranks have gathered."""
        rlkernel.torch.step(
            run, self.optimizer, rate, self.max_grad_norm, share=1 / run.ranks, prefix=self.prefix
        )
