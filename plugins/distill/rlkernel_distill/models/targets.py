"""The layers that LoRA must leave alone."""

import math
import re
from typing import Any

from rlkernel_distill.models.lora import Lora

# Their kernels read the weight of `out_proj` and never call the layer, so peft refuses to adapt it.
_MAMBA_TYPES = {"falcon_h1", "falcon_mamba", "mamba", "mamba2", "nemotron_h"}


def towers(model: Any) -> list[str]:
    """The names of a multimodal model's parts for images and sound, which no text goes through."""
    decoder, parts = model.get_decoder(), list(model.base_model.children())
    if model.config.get_text_config() is model.config or decoder not in parts:
        return []
    return [name for name, part in model.named_modules() if part in parts and part is not decoder]


def excluded_layers(model: Any, lora: Lora) -> str | None:
    """A pattern for peft's ``exclude_modules``."""
    patterns = [rf"{re.escape(name)}(\..*)?" for name in towers(model)]
    if not lora.layers and model.config.model_type in _MAMBA_TYPES:
        patterns.append(r".*\.out_proj")
    blocks = model.config.get_text_config().num_hidden_layers
    # The first number in a layer's name is its block's. A later one may be an expert's.
    patterns += [rf"\D*\.{n}\..*" for n in range(blocks - math.ceil(lora.top_share * blocks))]
    return "|".join(patterns) or None
