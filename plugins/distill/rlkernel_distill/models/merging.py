"""Sampling from a copy of the weights that has the adapter merged in.

A decoding step has few rows, so its time goes on calls and not on arithmetic. Merging leaves one
product for each layer instead of three. On a CPU the copy is also in oneDNN's own layout, into
which a weight is otherwise rearranged for every product.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from peft.tuners import lora

_ROWS = 16  # A hint to oneDNN; any number will do in a call.
_DROPPED_BITS = 16  # Of a float32, to make a bfloat16.


@contextlib.contextmanager
def merged(model: torch.nn.Module) -> Iterator[None]:
    """In the block, adapted and frozen linear layers run from copies, and give no gradient."""
    forwards = {layer: _linear(weight, bias) for layer, weight, bias in _weights(model)}
    before = {layer: layer.forward for layer in forwards}
    try:
        for layer, forward in forwards.items():
            vars(layer)["forward"] = forward
        yield
    finally:
        for layer, forward in before.items():
            vars(layer)["forward"] = forward


@torch.no_grad()
def _weights(module: Any) -> Iterator[tuple[torch.nn.Module, torch.Tensor, torch.Tensor | None]]:
    if type(module) is lora.Linear and type(base := module.base_layer) is torch.nn.Linear:
        layer: Any = module
        (name,) = layer.active_adapters
        up, down = layer.lora_B[name].weight, layer.lora_A[name].weight
        scale = 0 if layer.disable_adapters else layer.scaling[name]
        exact = torch.addmm(base.weight.float(), up, down, alpha=scale)
        yield module, _dithered(exact) if base.weight.dtype == torch.bfloat16 else exact, base.bias
    elif type(module) is torch.nn.Linear and not module.weight.requires_grad:
        yield module, module.weight, module.bias
    else:
        for child in module.children():
            yield from _weights(child)


def _dithered(weight: torch.Tensor) -> torch.Tensor:
    """Round to bfloat16 stochastically. Rounding to the nearest would lose a young adapter."""
    bits = weight.view(torch.int32).add_(_noise(weight.shape, weight.device))
    return bits.bitwise_and_(-1 << _DROPPED_BITS).view(torch.float32).bfloat16()


@functools.cache
def _noise(shape: torch.Size, device: torch.device) -> torch.Tensor:
    generator = torch.Generator().manual_seed(0)
    noise = torch.randint(1 << _DROPPED_BITS, shape, generator=generator, dtype=torch.int32)
    return noise.to(device)


def _linear(weight: torch.Tensor, bias: torch.Tensor | None) -> Callable[..., torch.Tensor]:
    if weight.is_cpu and torch.backends.mkldnn.is_available():  # type: ignore[no-untyped-call]
        # These are the operators that torch.compile uses. Not every CPU has them for bfloat16.
        with contextlib.suppress(RuntimeError):
            packed = torch.ops.mkldnn._reorder_linear_weight(weight, _ROWS)
            product, dtype = torch.ops.mkldnn._linear_pointwise.default, weight.dtype
            return lambda inputs: product(inputs.to(dtype), packed, bias, "none", [], "")
    return functools.partial(torch.nn.functional.linear, weight=weight, bias=bias)
