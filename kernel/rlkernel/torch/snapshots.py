"""Weights and optimisers, in files that hold no pickled code. This needs safetensors."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import torch

_WEIGHTS, _OPTIMIZERS = "weights.safetensors", "optimizers.pt"


def save_snapshot(
    directory: Path,
    weights: Mapping[str, torch.Tensor],
    optimizers: Sequence[torch.optim.Optimizer],
) -> None:
    """Save weights and optimiser states, as a trainer's ``save`` usually must."""
    from safetensors.torch import save_file

    tensors, storages = {}, set()
    for name, each in weights.items():  # safetensors refuses tied weights.
        storage = each.untyped_storage().data_ptr()
        tensors[name] = (each.clone() if storage in storages else each).detach().contiguous()
        storages.add(storage)
    save_file(tensors, directory / _WEIGHTS)
    torch.save([each.state_dict() for each in optimizers], directory / _OPTIMIZERS)


def load_snapshot(
    directory: Path, optimizers: Sequence[torch.optim.Optimizer]
) -> dict[str, torch.Tensor]:
    """Restore the optimisers, if any are given, and return the weights."""
    from safetensors.torch import load_file

    if optimizers:
        states = torch.load(directory / _OPTIMIZERS, map_location="cpu", weights_only=True)
        for optimizer, state in zip(optimizers, states, strict=True):
            optimizer.load_state_dict(state)
    return load_file(directory / _WEIGHTS)
