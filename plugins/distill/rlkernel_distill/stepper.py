"""An optimiser, with its schedule."""

import math
from collections.abc import Callable, Sequence

import torch

import rlkernel
import rlkernel.torch
from rlkernel_distill.options import Distill

_DECAYS: dict[str, Callable[[float], float]] = {
    "linear": lambda progress: 1 - progress,
    "cosine": lambda progress: (1 + math.cos(math.pi * progress)) / 2,
    "constant": lambda progress: 1.0,
}


class Stepper:
    """Adam ignores the scale of a lone loss, so each learning rate needs one of these."""

    def __init__(
        self, weights: Sequence[torch.nn.Parameter], options: Distill, rate: float, prefix: str = ""
    ) -> None:
        self.options, self.rate, self.prefix = options, rate, prefix
        decay = options.weight_decay
        self.optimizer: torch.optim.Optimizer
        match options.optimizer:
            case "adamw":
                self.optimizer = torch.optim.AdamW(weights, weight_decay=decay, fused=True)
            case "adafactor":
                self.optimizer = torch.optim.Adafactor(weights, weight_decay=decay)
            case "sgd":
                self.optimizer = torch.optim.SGD(weights, momentum=0.9, weight_decay=decay)

    def step(self, run: rlkernel.Run) -> None:
        """Spend the gradient that has been gathered."""
        options = self.options
        warmth = min(1.0, run.step / max(1, options.warmup_updates))
        rate = self.rate * warmth * _DECAYS[options.schedule](run.progress)
        rlkernel.torch.step(run, self.optimizer, rate, options.max_grad_norm, prefix=self.prefix)
