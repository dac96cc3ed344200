"""The optimiser step: all-reduce the gradients, clip them, and apply a scheduled rate."""

import math
from collections.abc import Callable, Iterable

import attrs
import torch

from rlkernel.contract.run import Run
from rlkernel.errors import RunError

_SCHEDULES: dict[str, Callable[[float], float]] = {
    "constant": lambda progress: 1.0,
    "linear": lambda progress: 1 - progress,
    "cosine": lambda progress: (1 + math.cos(math.pi * progress)) / 2,
    "stable_decay": lambda progress: min(1.0, 2 * (1 - progress)),
}


def decay(schedule: str, progress: float) -> float:
    """The factor on a rate at ``progress``, from 1 at the start.

    ``schedule`` is ``constant``, ``linear``, ``cosine``, or ``stable_decay``, which is constant
    for half of the run and then falls linearly.
    """
    return _SCHEDULES[schedule](progress)


@attrs.frozen
class ScheduledOptimizer:
    """An optimiser with its learning rate schedule and gradient clipping."""

    optimizer: torch.optim.Optimizer
    learning_rate: float
    schedule: str = attrs.field(default="constant", kw_only=True)
    """As for ``decay``."""
    warmup_updates: int = attrs.field(default=0, kw_only=True)
    max_grad_norm: float = attrs.field(default=0.0, kw_only=True)
    prefix: str = attrs.field(default="", kw_only=True)
    """For its metrics."""

    def step(
        self, run: Run, *, progress: float | None = None, factor: float = 1.0, share: float = 1.0
    ) -> None:
        """Call ``step`` at ``factor`` times the rate for ``progress``, by default the run's."""
        warmup = min(1.0, run.step / max(1, self.warmup_updates))
        factor *= decay(self.schedule, run.progress if progress is None else progress)
        rate = self.learning_rate * warmup * factor
        step(run, self.optimizer, rate, self.max_grad_norm, share=share, prefix=self.prefix)


def step(
    run: Run,
    optimizer: torch.optim.Optimizer,
    learning_rate: float,
    max_grad_norm: float = 0.0,
    *,
    share: float = 1.0,
    prefix: str = "",
) -> None:
    """Take an optimiser step: all-reduce, clip unless the limit is 0, step and zero the gradient.

    A gradient that is not finite ends the run before it reaches a weight. ``share`` is as in
    ``pool_gradients``. The metrics ``learning_rate`` and ``grad_norm`` go under ``prefix``. A
    parameter group with an ``lr_scale`` gets that multiple of the rate.
    """
    weights = [weight for group in optimizer.param_groups for weight in group["params"]]
    pool_gradients(run, weights, share)
    norm = torch.nn.utils.clip_grad_norm_(weights, max_grad_norm or math.inf)
    if not norm.isfinite():
        rate = f"the learning rate of {prefix.rstrip('/')}" if prefix else "trainer.learning_rate"
        raise RunError(f"the gradient is not finite; lower {rate}")
    for group in optimizer.param_groups:
        group["lr"] = learning_rate * group.get("lr_scale", 1)
    optimizer.step()
    optimizer.zero_grad()
    run.record(f"{prefix}learning_rate", learning_rate)
    run.record(f"{prefix}grad_norm", norm)


def pool_gradients(run: Run, parameters: Iterable[torch.Tensor], share: float = 1.0) -> None:
    """All-reduce gradients, as DDP does: each becomes the sum over ranks of ``share`` times it.

    Every rank calls this between the backward pass and the optimiser's step; in one process it does
    nothing. Leave ``share`` at 1 if the loss had its share already, from ``run.loss``. For a loss
    that is each rank's own mean, ``1 / run.ranks`` gives the average.
    """
    if run.ranks == 1:
        return
    weights = [weight for weight in parameters if weight.requires_grad]
    reached = weights[0].new_tensor([weight.grad is not None for weight in weights])
    gradients = [torch.zeros_like(each) if each.grad is None else each.grad for each in weights]
    message = torch.cat([*(gradient.flatten() for gradient in gradients), reached]).mul_(share)
    run.all_reduce(message)
    *sums, reached = message.split([*(weight.numel() for weight in weights), len(weights)])
    for weight, gradient, total, used in zip(
        weights, gradients, sums, reached.tolist(), strict=True
    ):
        # An optimiser leaves alone a weight that no loss reached, which it would not do for zeros.
        weight.grad = gradient.copy_(total.view_as(gradient)) if used else None
