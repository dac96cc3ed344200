"""The backward pass in two parts, so that only one chunk of logits is held at a time."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import torch

import rlkernel
from rlkernel_distill.batches import TokenBatch
from rlkernel_distill.data.encoding import Example

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from rlkernel_distill.models.student import Student


@contextlib.contextmanager
def hidden_states(student: Student, examples: Sequence[Example]) -> Iterator[torch.Tensor]:
    """Yield the states that predict the supervised tokens, detached from the model's body.

    In the block, call ``backward`` on each chunk's loss. The body then has one backward pass.
    """
    with student.learning():
        states = student.states(examples)
        leaf = states.detach().requires_grad_(states.requires_grad)
        yield leaf
        if leaf.grad is not None:
            torch.autograd.backward(states, leaf.grad)


def backward_losses(
    run: rlkernel.Run,
    terms: Sequence[rlkernel.Component[Any]],
    chunks: Iterable[tuple[torch.Tensor, Callable[[torch.Tensor], TokenBatch]]],
    tokens: int,
) -> float:
    """Return these chunks' part of the mean loss over ``tokens``, and add its gradient."""
    total = 0.0
    for states, make_batch in chunks:
        loss = run.loss(make_batch(states), len(states) / tokens, of=terms)
        total += loss.item()
        if loss.requires_grad:
            torch.autograd.backward(loss)
    return total
