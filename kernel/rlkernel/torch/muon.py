"""The optimiser Muon, in float32."""

from typing import Any

import torch
from torch.optim.optimizer import ParamsT

_QUINTIC = 3.4445, -4.775, 2.0315


class Muon(torch.optim.Optimizer):
    """Steps along the orthogonalised momentum (Jordan et al., 2024), at Adam's scale.

    torch's own takes no convolutions or biases, and works in bfloat16, which most CPUs emulate.
    """

    def __init__(self, weights: ParamsT, *, momentum: float, weight_decay: float) -> None:
        super().__init__(weights, {"lr": 0.0})
        self._momentum, self._decay = momentum, weight_decay

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None:
                    weight -= group["lr"] * (self._direction(weight) + self._decay * weight)

    def _direction(self, weight: Any) -> torch.Tensor:
        momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
        momentum.lerp_(weight.grad, 1 - self._momentum)
        matrix = weight.grad.lerp(momentum, self._momentum).reshape(len(weight), -1)
        scale: float = max(matrix.shape) ** 0.5
        return _orthogonalise(matrix).reshape(weight.shape) * 0.2 * scale


def _orthogonalise(matrix: torch.Tensor) -> torch.Tensor:
    """Bring every singular value near one, by five Newton-Schulz iterations."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    (a, b, c), matrix = _QUINTIC, matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = a * matrix + (b * gram + c * gram @ gram) @ matrix
    return matrix
