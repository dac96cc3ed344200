"""Attention over a pack, a branch at a time, and over the decoder's cache.

A CPU computes every score under a mask, even those that it then hides, which would cost more than
packing saves. An accelerator does better with one large call, and is given no branches.
"""

from collections.abc import Sequence
from typing import Any

import torch
import transformers
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from rlkernel_distill.models.kv_cache import KVCache, Paths
from rlkernel_distill.models.packing import Branch

_NAME = "rlkernel_branches"


def install_attention(model: Any) -> bool:
    """Make ``model`` take the keywords ``branches``, ``kv_cache`` and ``paths``, if it can."""
    if not (model.is_backend_compatible() and model.config._attn_implementation == "sdpa"):
        return False
    transformers.AttentionInterface.register(_NAME, _attend)
    transformers.AttentionMaskInterface.register(_NAME, sdpa_mask)
    model.set_attn_implementation(_NAME)
    return True


def _attend(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    branches: Sequence[Branch] = (),
    kv_cache: KVCache | None = None,
    paths: Paths | None = None,
    **options: Any,
) -> tuple[torch.Tensor, None]:
    """``query``, ``key`` and ``value`` are ``(1, heads, T, width)``."""
    if kv_cache:
        kept = kv_cache.store(module, key, value)
        if paths:
            return paths.attend(query, kept, options.get("scaling")), None
        key, value = kept[:1], kept[1:]
    if not branches:
        return sdpa_attention_forward(module, query, key, value, attention_mask, **options)
    parts = query.split([branch.size for branch in branches], dim=2)
    outputs = [
        sdpa_attention_forward(
            module,
            part,
            key.index_select(2, branch.path),
            value.index_select(2, branch.path),
            branch.mask[None, None],
            **options,
        )[0]
        for part, branch in zip(parts, branches, strict=True)
    ]
    return torch.cat(outputs, dim=1), None
