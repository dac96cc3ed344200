"""The one place where an optimiser steps."""

import math

import torch

import rlkernel


class Stepper:
    def __init__(self, model: torch.nn.Module, max_grad_norm: float, prefix: str = "") -> None:
        self.weights, self.max_grad_norm, self.prefix = [*model.parameters()], max_grad_norm, prefix
        self.optimizer = torch.optim.Adam(self.weights, fused=True)

    def step(self, run: rlkernel.Run, rate: float) -> None:
        """Spend the gradient that has been gathered."""
        norm = torch.nn.utils.clip_grad_norm_(self.weights, self.max_grad_norm or math.inf)
        if not norm.isfinite():
            raise rlkernel.RunError("the gradient is not finite; lower the learning rate")
        for group in self.optimizer.param_groups:
            group["lr"] = rate
        self.optimizer.step()
        self.optimizer.zero_grad()
        run.record(f"{self.prefix}learning_rate", rate)
        run.record(f"{self.prefix}grad_norm", norm)
