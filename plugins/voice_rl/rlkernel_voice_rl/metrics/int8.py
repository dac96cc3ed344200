"""Dynamic int8 quantisation of a torch model's linear layers, which onnxruntime then runs."""

import numpy as np
import onnx
import torch

from rlkernel_voice_rl import onnx_graphs

_WEIGHT_STEPS = 63  # Not 127: without VNNI, x86 sums pairs of products in 16 bits.
_MODEL = """
<ir_version: 8, opset_import: ["" : 15, "com.microsoft" : 1]>
linear (float[rows, inputs] x) => (float[rows, outputs] y) {
    y = com.microsoft.DynamicQuantizeMatMul (x, weight, scales)
}
"""


def quantise(model: torch.nn.Module) -> None:
    """Replace every linear layer of a model that is on the CPU. It can then only infer."""
    for name, layer in list(model.named_modules()):
        if isinstance(layer, torch.nn.Linear):
            model.set_submodule(name, _Linear(layer))


class _Linear(torch.nn.Module):
    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        self.bias = layer.bias
        weight = layer.weight.detach().numpy()
        scales = np.abs(weight).max(1) / _WEIGHT_STEPS + 1e-12
        constants = {
            "weight": (weight / scales[:, None]).round().astype(np.int8).T,
            "scales": scales,
        }
        model = onnx.parser.parse_model(_MODEL)
        model.graph.initializer.extend(
            onnx.numpy_helper.from_array(value, name) for name, value in constants.items()
        )
        self._session = onnx_graphs.Session(model)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        rows = x.flatten(0, -2)
        # Scaled one by one, or else a few large rows would leave the rest with hardly any steps.
        sizes = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True)) + 1e-12
        y = torch.from_numpy(self._session({"x": (rows / sizes).numpy()})[0]).mul_(sizes)
        return (y if self.bias is None else y.add_(self.bias)).view(*x.shape[:-1], -1)
