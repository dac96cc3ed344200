"""Reading the adapter that a run is to start from."""

import json
from pathlib import Path

import attrs
import safetensors.torch
import torch

import rlkernel
from rlkernel_distill.models.lora import Lora


@attrs.frozen
class Adapter:
    weights: dict[str, torch.Tensor]
    token_rows: object
    """Its ``trainable_token_indices``."""


def read_adapter(source: Path, lora: Lora) -> Adapter:
    """The adapter in a peft adapter's folder, or in a finished run's. No code of it is run."""
    folder = source / "artifacts/adapter" if (source / "run.json").is_file() else source
    if (source / "artifacts/model").is_dir():
        raise _mistake(
            f"{source} trained a whole model; use trainer.student={source}/artifacts/model"
        )
    try:
        config = json.loads((folder / "adapter_config.json").read_bytes())
        theirs = {"rank": config["r"], "alpha": config["lora_alpha"]}
        weights = safetensors.torch.load_file(folder / "adapter_model.safetensors")
    except (OSError, ValueError, LookupError, TypeError, safetensors.SafetensorError):
        raise _mistake(f"{source} is neither a finished run nor a LoRA adapter's folder") from None
    if theirs != {"rank": lora.rank, "alpha": lora.alpha}:
        wanted = " ".join(f"trainer.lora.{key}={value}" for key, value in theirs.items())
        raise _mistake(f"this adapter needs {wanted}")
    if unlike := [key for key in ("use_rslora", "alpha_pattern") if config.get(key)]:
        raise _mistake(f"an adapter with {unlike[0]} is not supported")
    return Adapter(weights, config.get("trainable_token_indices"))


def _mistake(problem: str) -> rlkernel.InputError:
    return rlkernel.InputError(f"trainer.initial_weights: {problem}")
