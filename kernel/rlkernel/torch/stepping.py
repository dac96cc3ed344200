"""From the gradient that each rank has gathered to one step of one model."""

import math
from collections.abc import Iterable

import torch

from rlkernel.context import Run
from rlkernel.errors import RunError


def step(
    run: Run,
    optimizer: torch.optim.Optimizer,
    learning_rate: float,
    max_grad_norm: float = 0.0,
    *,
    share: float = 1.0,
    prefix: str = "",
) -> None:
    """Pool the gradient over the ranks, clip it unless the limit is 0, spend it and clear it.

    A gradient that is not finite ends the run before it reaches a weight. ``share`` is as in
    ``pool_gradients``. The metrics ``learning_rate`` and ``grad_norm`` go under ``prefix``.
    """
    weights = [weight for group in optimizer.param_groups for weight in group["params"]]
    pool_gradients(run, weights, share)
    norm = torch.nn.utils.clip_grad_norm_(weights, max_grad_norm or math.inf)
    if not norm.isfinite():
        rate = f"the learning rate of {prefix.rstrip('/')}" if prefix else "trainer.learning_rate"
        raise RunError(f"the gradient is not finite; lower {rate}")
    for group in optimizer.param_groups:
        group["lr"] = learning_rate
    optimizer.step()
    optimizer.zero_grad()
    run.record(f"{prefix}learning_rate", learning_rate)
    run.record(f"{prefix}grad_norm", norm)


def pool_gradients(run: Run, parameters: Iterable[torch.Tensor], share: float = 1.0) -> None:
    """Give each parameter the sum over the ranks of ``share`` times its gradient.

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
    run._ranks.add_up(message)
    *sums, reached = message.split([*(weight.numel() for weight in weights), len(weights)])
    for weight, gradient, total, used in zip(
        weights, gradients, sums, reached.tolist(), strict=True
    ):
        # An optimiser leaves alone a weight that no loss reached, which it would not do for zeros.
        weight.grad = gradient.copy_(total.view_as(gradient)) if used else None
