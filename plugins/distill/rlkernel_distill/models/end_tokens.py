"""End tokens that a base model was never trained on.

Such a token's row in the output layer is all but equal to those of the other unused tokens.
Whatever the layers below do, they all get the same logit, so the model cannot single it out and
stop. A student therefore trains that row beside its adapter, as peft's trainable tokens.
"""

import functools
from collections.abc import Sequence
from typing import Any, TypeAlias

import torch
from peft.tuners.trainable_tokens import TrainableTokensLayer

TokenRows: TypeAlias = dict[str, list[int]] | None
"""peft's ``trainable_token_indices``: some tokens, by the name of their layer."""

TOKEN_ROWS = "trainable_tokens_delta"
"""In the name of the weight that holds such rows."""
TOKEN_ROWS_LR_SCALE = 20
"""A row has far to go. At the adapter's own rate, a short run ends before the model can stop."""

# The distance to the nearest other row, as a share of the median distance. For <|im_end|> it is
# 0.016 in SmolLM2-135M, and 0.15 in SmolLM2-135M-Instruct.
_INDISTINCT = 0.05
_ROWS_AT_ONCE = 4096


@torch.no_grad()
def untrained_tokens(model: Any, tokens: Sequence[int]) -> list[int]:
    """Those of ``tokens`` that the model's output layer cannot tell from some other token."""
    weight, found = model.get_output_embeddings().weight, []
    for token in tokens:
        row = weight[token].float()
        distances = torch.cat([(part - row).norm(dim=1) for part in weight.split(_ROWS_AT_ONCE)])
        distances[token] = torch.inf
        if distances.min() <= _INDISTINCT * distances.median():
            found.append(token)
    return found


def trainable_rows(model: Any, tokens: Sequence[int]) -> TokenRows:
    """The output rows of those of ``tokens`` that are untrained."""
    if not (untrained := untrained_tokens(model, tokens)):
        return None
    embeddings, head = model.get_input_embeddings(), model.get_output_embeddings()
    owner = embeddings if embeddings.weight is head.weight else head  # peft ties the head to it.
    return {name: untrained for name, layer in model.named_modules() if layer is owner}


def fuse_token_rows(model: torch.nn.Module) -> None:
    """Compute only the trained rows anew. peft copies the whole matrix in every pass."""
    for layer in model.modules():
        if isinstance(layer, TrainableTokensLayer):
            ((name, tokens),) = layer.token_indices.items()
            rows = layer.trainable_tokens_delta[name]
            indices = torch.tensor(tokens, device=rows.device)
            is_head = isinstance(layer.base_layer, torch.nn.Linear)
            forward = functools.partial(_logits if is_head else _embeddings, layer, indices, rows)
            vars(layer)["forward"] = forward


def _logits(
    layer: Any, indices: torch.Tensor, rows: torch.Tensor, states: torch.Tensor
) -> torch.Tensor:
    base = layer.base_layer
    logits: torch.Tensor = base(states)
    if layer.disable_adapters:
        return logits
    own = torch.nn.functional.linear(states, (rows - base.weight[indices]).to(states))
    return logits.index_add_(-1, indices, own.to(logits))


def _embeddings(
    layer: Any, indices: torch.Tensor, rows: torch.Tensor, tokens: torch.Tensor
) -> torch.Tensor:
    base = layer.base_layer
    embeddings: torch.Tensor = base(tokens)
    if layer.disable_adapters:
        return embeddings
    if base.padding_idx is not None:  # As an input, that token has no gradient.
        rows = torch.where(indices[:, None] == base.padding_idx, rows.detach(), rows)
    changes = (rows - base.weight[indices]) * getattr(base, "embed_scale", 1)  # Gemma scales them.
    changed: torch.Tensor = embeddings + (tokens[..., None] == indices).to(rows) @ changes
    return changed.to(embeddings)
