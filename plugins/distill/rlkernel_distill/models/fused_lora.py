"""A quicker pass through peft's LoRA layers, with the same weights.

peft casts each input to float32, which autocast then casts back, and scales and adds the adapter's
output in two more passes over memory. Here one matrix product does both, in place.
"""

import functools
from typing import Any

import torch
from peft.tuners import lora


def fuse_lora(model: torch.nn.Module) -> None:
    for layer in model.modules():
        if type(layer) is lora.Linear:
            (name,) = layer.active_adapters
            parts = (
                layer.base_layer,
                layer.lora_dropout[name],
                layer.lora_A[name],
                layer.lora_B[name],
            )
            layer.forward = functools.partial(_forward, layer, *parts, layer.scaling[name])  # type: ignore[method-assign]


def _forward(
    layer: Any, base: Any, dropout: Any, down: Any, up: Any, scale: float, inputs: torch.Tensor
) -> torch.Tensor:
    rows = inputs.flatten(0, -2)
    outputs: torch.Tensor = base(rows)
    if not layer.disable_adapters:
        low = torch.nn.functional.linear(dropout(rows), down.weight)
        # Autocast leaves an operation in place alone.
        outputs.addmm_(low, up.weight.T.to(low.dtype), alpha=scale)
    return outputs.view(*inputs.shape[:-1], outputs.shape[1])
