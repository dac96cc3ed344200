"""Running a frozen model's linear layers in 8-bit integers (W8A8), on a CPU.

A few channels of a layer's input are far larger than the rest, and would take all of the range.
So each channel is first scaled towards its weights' size, as in SmoothQuant (Xiao et al., 2023),
and blocks of channels are mixed by a Hadamard matrix, as in QuaRot (Ashkboos et al., 2024). The
weights take the inverse of both, so only rounding changes the product.
"""

import collections
import contextlib
import math
from typing import Any

import torch

# Model-written. It only has to show which channels are large, and most texts agree on that.
_CALIBRATION = (
    "The ferry leaves at nine, so we ate early and walked down to the harbour in the rain. "
    "def f(x): return 3.5 * x + 12\nWhat is the capital of Peru?"
)
_BLOCK = 64
_INPUT_RANGE, _ZERO_POINT = 127, 128
_WEIGHT_RANGE = 63  # Without VNNI, a CPU adds pairs of products in 16 bits, which 127 overflows.


@torch.no_grad()
def quantize_to_int8(model: Any, tokenizer: Any) -> None:
    """Replace every linear layer but the output layer."""
    tokens = tokenizer(_CALIBRATION, return_tensors="pt").input_ids
    for inputs, names in _layers_by_input(model, tokens):
        weights = torch.cat([model.get_submodule(name).weight for name in names])
        # The first token's activations are huge, and unlike any other's.
        quantizer = _Quantizer((_rms(inputs.flatten(0, -2)[1:]) / _rms(weights)).sqrt())
        for name in names:
            model.set_submodule(name, _Linear(model.get_submodule(name), quantizer))


def _layers_by_input(model: Any, tokens: torch.Tensor) -> list[tuple[torch.Tensor, list[str]]]:
    """Each input of the linear layers, and those that read it, as queries and keys do."""
    inputs: dict[torch.nn.Module, torch.Tensor] = {}
    layers: dict[torch.nn.Module, str] = {
        layer: name
        for name, layer in model.named_modules()
        if type(layer) is torch.nn.Linear and layer is not model.get_output_embeddings()
    }
    with contextlib.ExitStack() as hooks:
        for layer in layers:
            hook = layer.register_forward_pre_hook(lambda it, given: inputs.update({it: given[0]}))
            hooks.enter_context(hook)
        model(input_ids=tokens, use_cache=False)
    readers = collections.defaultdict(list)
    for reader, tensor in inputs.items():
        readers[tensor].append(layers[reader])
    return list(readers.items())


def _rms(rows: torch.Tensor) -> torch.Tensor:
    return rows.float().square().mean(0).sqrt().clamp(min=1e-5)


class _Quantizer:
    """Rounds the input that some layers share, once for all of them."""

    def __init__(self, smoothing: torch.Tensor) -> None:
        self.smoothing = smoothing
        """``(channels,)``: inputs are divided by this, and weights multiplied."""
        self.readers = 0
        self._hadamard = torch.ones(1, 1)
        while len(self._hadamard) < math.gcd(len(smoothing), _BLOCK):
            self._hadamard = torch.kron(torch.tensor([[1, 1], [1, -1]]) / 2**0.5, self._hadamard)
        self._pending: list[tuple[torch.Tensor, torch.Tensor, torch.Tensor]] = []

    def rotate(self, rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """``(N, channels)`` rows after mixing, and ``(N, 1)``: the largest magnitude in each."""
        mixed = (rows.reshape(-1, len(self._hadamard)) @ self._hadamard).view(rows.shape).float()
        return mixed, mixed.abs().amax(1, keepdim=True).clamp_(min=1e-12)

    def __call__(self, inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """``(N, channels)`` bytes, and ``(N, 1)`` scales. No token's depend on any other's."""
        if not (self._pending and self._pending[-1][0] is inputs):
            mixed, peaks = self.rotate(inputs.flatten(0, -2) / self.smoothing)
            scales = peaks / _INPUT_RANGE
            rounded = mixed.div_(scales).add_(_ZERO_POINT + 0.5).to(torch.uint8)
            self._pending = [(inputs, rounded, scales)] * self.readers
        return self._pending.pop()[1:]


class _Linear(torch.nn.Module):
    def __init__(self, layer: torch.nn.Linear, quantizer: _Quantizer) -> None:
        super().__init__()
        self.bias, self._quantizer = layer.bias, quantizer
        quantizer.readers += 1
        mixed, peaks = quantizer.rotate(layer.weight * quantizer.smoothing)
        scales = peaks / _WEIGHT_RANGE
        rounded = mixed.div_(scales).round_().to(torch.int8)
        packed = torch.ops.onednn.qlinear_prepack(rounded, None)
        self._weight = packed, scales.flatten(), torch.zeros(len(scales), dtype=torch.long)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        rounded, scales = self._quantizer(inputs)
        # This is the operator that torch.compile uses for quantised layers.
        outputs: torch.Tensor = torch.ops.onednn.qlinear_pointwise(
            rounded, 1.0, _ZERO_POINT, *self._weight, None, 1.0, 0, torch.float32, "none", [], ""
        ).mul_(scales)
        if self.bias is not None:
            outputs += self.bias
        return outputs.to(inputs.dtype).view(*inputs.shape[:-1], -1)
