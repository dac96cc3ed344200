"""Muon, the optimiser of the supervised steps. It needs about half of Adam's time."""

from collections.abc import Iterable
from typing import Any

import torch

_MOMENTUM = 0.9
_DECAY = 0.03
_QUINTIC = 3.4445, -4.775, 2.0315


class Muon(torch.optim.Optimizer):
    """Steps along the orthogonalised momentum (Jordan et al., 2024), at Adam's scale.

    torch's own takes no convolutions or biases, and works in bfloat16, which most CPUs emulate.
    """

    def __init__(self, weights: Iterable[torch.Tensor]) -> None:
        super().__init__(weights, {"lr": 0.0})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            momentum.lerp_(weight.grad, 1 - _MOMENTUM)
            matrix = weight.grad.lerp(momentum, _MOMENTUM).reshape(len(weight), -1)
            direction = (
                _orthogonalise(matrix).reshape(weight.shape) * 0.2 * max(matrix.shape) ** 0.5
            )
            weight -= group["lr"] * (direction + _DECAY * weight)


def _orthogonalise(matrix: torch.Tensor) -> torch.Tensor:
    """Bring every singular value near one, by five Newton-Schulz iterations."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    (a, b, c), matrix = _QUINTIC, matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = a * matrix + (b * gram + c * gram @ gram) @ matrix
    return matrix
