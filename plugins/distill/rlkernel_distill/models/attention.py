"""Attention over a pack, a branch at a time.

A CPU computes every score under a mask, even those that it then hides, which would cost more than
packing saves. An accelerator does better with one large call, and keeps the stock attention.
"""

from collections.abc import Sequence
from typing import Any

import torch
import transformers
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from rlkernel_distill.models.packing import Branch

_NAME = "rlkernel_branches"


def attend_by_branch(model: Any) -> bool:
    """Make ``model`` take the keyword ``branches``, if it can and would gain by it."""
    able = model.is_backend_compatible() and model.config._attn_implementation == "sdpa"
    if not able or model.device.type != "cpu":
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
    **options: Any,
) -> tuple[torch.Tensor, None]:
    """``query``, ``key`` and ``value`` are ``(1, heads, T, width)``."""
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
