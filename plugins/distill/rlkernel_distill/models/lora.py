"""The options of LoRA (Hu et al., 2021). They import no model library, so configs read quickly."""

from typing import Literal, TypeAlias

import attrs
from attrs.validators import ge, gt, le, lt

Trainable: TypeAlias = Literal["lora", "lora_and_embeddings", "all"]


@attrs.frozen
class Lora:
    rank: int = attrs.field(default=16, validator=gt(0))
    """The width of each adapter."""
    alpha: int = attrs.field(default=32, validator=gt(0))
    """An adapter's output is scaled by alpha / rank."""
    dropout: float = attrs.field(default=0.0, validator=[ge(0), lt(1)])
    """On each adapter's input."""
    layers: list[str] | None = None
    """The layers to adapt, as in [q_proj, v_proj]. By default, all linear ones but the head."""
    top_share: float = attrs.field(default=1.0, validator=[gt(0), le(1)])
    """The share of the blocks to adapt, from the last down. The backward pass stops below them."""
