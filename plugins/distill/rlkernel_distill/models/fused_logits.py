"""Reductions over the vocabulary, with their gradients written out.

Autograd would make seven or more tensors of the logits' size for each. On a CPU, getting that
memory from the system takes longer than the output layer does.
"""

from typing import Any

import torch
from torch.autograd.function import once_differentiable


class _TopAndTail(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, logits: torch.Tensor, indices: torch.Tensor) -> torch.Tensor:
        rest = logits.scatter(1, indices, -torch.inf)
        peak = rest.amax(1, keepdim=True)
        total = rest.sub_(peak).exp_().sum(1, keepdim=True)
        context.save_for_backward(rest, total, indices)
        return torch.cat([logits.gather(1, indices), peak + total.log()], dim=1)

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        rest, total, indices = context.saved_tensors
        return (rest * (gradient[:, -1:] / total)).scatter_(1, indices, gradient[:, :-1]), None


class _ForwardKL(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, student: torch.Tensor, teacher: torch.Tensor) -> torch.Tensor:
        divergences, slopes = student.new_empty(len(student)), torch.empty_like(student)
        # A few rows at a time stay in a CPU's cache. A GPU does better with one call.
        size = 4 if student.is_cpu else len(student)
        parts = (each.split(size) for each in (student, teacher, divergences, slopes))
        for ours, theirs, divergence, slope in zip(*parts, strict=True):
            ours, theirs = ours.log_softmax(1), theirs.log_softmax(1)
            target = theirs.exp()
            torch.sum(theirs.sub_(ours).mul_(target), 1, out=divergence)
            torch.sub(ours.exp_(), target, out=slope)
        context.save_for_backward(slopes)
        return divergences

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        (slopes,) = context.saved_tensors
        return slopes * gradient[:, None], None


def top_and_tail(logits: torch.Tensor, indices: torch.Tensor) -> torch.Tensor:
    """``(N, k + 1)``: the logits at ``(N, k)`` indices, then the log-sum-exp of all the others."""
    reduced: torch.Tensor = _TopAndTail.apply(logits, indices)  # type: ignore[no-untyped-call]
    return reduced


def forward_kl(student: torch.Tensor, teacher: torch.Tensor) -> torch.Tensor:
    """``(N,)``: KL(teacher ‖ student), from ``(N, vocabulary)`` logits. The teacher is constant."""
    divergences: torch.Tensor = _ForwardKL.apply(student, teacher)  # type: ignore[no-untyped-call]
    return divergences
