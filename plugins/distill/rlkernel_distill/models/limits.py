"""How much is computed at once, by default, on each kind of device."""

import math
from collections.abc import Sequence
from typing import Any

import attrs
import torch

# A pack's attention costs the square of its length, which outweighs a small model's layers here.
_MOST_TOKENS = 4096
_MOST_SEQUENCES = 512
_CPU_TOKENS, _CPU_ACTIVATIONS = (384, 1024), 2e9  # The least and most in a pack, and its bytes.
_LOGIT_COPIES = 6  # Both models' logits, their log-probabilities, and gradients.


@attrs.define
class BatchLimits:
    """How much is computed at once. This changes memory and speed, and results only by rounding."""

    tokens: int
    """In one forward pass."""
    logits: int
    """Positions whose logits are held at a time."""
    sequences: int
    """Generated side by side."""
    teacher_micro_batches: int = 1
    """Micro-batches in one pass of the teacher, which has no activations to keep."""

    @property
    def teacher_tokens(self) -> int:
        return self.teacher_micro_batches * self.tokens


def default_limits(device: str, configs: Sequence[Any], max_length: int) -> BatchLimits:
    """``configs`` are those of the models, with the student's first."""
    if device == "cpu":  # It multiplies matrices a quarter faster at 500 rows than at 250.
        fitting = _fitting(_CPU_ACTIVATIONS / 4 / _activations(configs[0]), _CPU_TOKENS[1])
        return BatchLimits(max(_CPU_TOKENS[0], fitting), 128, 32, teacher_micro_batches=3)
    if not device.startswith("cuda"):
        return BatchLimits(2048, 512, 32)
    return gpu_limits(torch.cuda.get_device_properties(device).total_memory, configs, max_length)


def gpu_limits(memory: int, configs: Sequence[Any], max_length: int) -> BatchLimits:
    """Give activations a quarter of ``memory`` bytes, the KV cache as much, and logits an eighth.

    The sizes are estimates for 16-bit models. If one is too large, the run shrinks them all.
    """
    student, *_ = texts = [config.get_text_config() for config in configs]
    return BatchLimits(
        tokens=_fitting(memory / 4 / (2 * _activations(student)), _MOST_TOKENS),
        logits=_fitting(memory / 8 / (4 * _LOGIT_COPIES * student.vocab_size), _MOST_TOKENS),
        sequences=_fitting(memory / 4 / (max_length * max(map(_kv_bytes, texts))), _MOST_SEQUENCES),
    )


def _activations(config: Any) -> int:
    """The numbers that training keeps for one token."""
    total = 0
    for layer in _layers(config):
        inner = _largest(layer, "intermediate_size") or 4 * layer.hidden_size
        total += 12 * layer.hidden_size + 4 * inner
    return total


def _kv_bytes(config: Any) -> int:
    """For one token."""
    total = 0
    for layer in _layers(config):
        heads = _largest(layer, "num_attention_heads") or 1
        width = _largest(layer, "head_dim") or layer.hidden_size // heads
        total += 2 * 2 * (_largest(layer, "num_key_value_heads") or heads) * width
    return total


def _layers(config: Any) -> list[Any]:
    """The config of each text layer. Gemma 4's differ in their heads, and have no common size."""
    return list(config.get_text_config().per_layer_config)


def _largest(layer: Any, name: str) -> int:
    """A size, or 0 if there is none. Gemma 3n has a list of them, one for each layer."""
    size = getattr(layer, name, None) or 0
    return int(max(size) if isinstance(size, list | tuple) else size)


def _fitting(count: float, most: int) -> int:
    """The largest power of two up to ``count``, from 1 to ``most``."""
    return min(most, 1 << int(math.log2(max(1, count))))
