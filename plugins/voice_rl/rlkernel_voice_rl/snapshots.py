"""A trainer's checkpoint: weights, optimisers, and digests of what it was trained on."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

import rlkernel
from rlkernel_voice_rl.stepper import Stepper

_WEIGHTS, _OPTIMIZERS, _DIGESTS = "weights.safetensors", "optimizers.pt", "digests.json"


def digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()


def save(
    directory: Path, model: torch.nn.Module, steppers: Sequence[Stepper], digests: Mapping[str, str]
) -> None:
    """``digests`` are by the option that names the input, such as ``trainer.data``."""
    safetensors.torch.save_file(model.state_dict(), directory / _WEIGHTS)
    torch.save([each.optimizer.state_dict() for each in steppers], directory / _OPTIMIZERS)
    (directory / _DIGESTS).write_text(json.dumps(dict(digests)), "utf-8")


def load(directory: Path, model: torch.nn.Module, steppers: Sequence[Stepper]) -> None:
    model.load_state_dict(safetensors.torch.load_file(directory / _WEIGHTS))
    states = torch.load(directory / _OPTIMIZERS, weights_only=True)
    for stepper, state in zip(steppers, states, strict=True):
        stepper.optimizer.load_state_dict(state)


def require_unchanged(directory: Path, digests: Mapping[str, str], config: Any) -> None:
    stored = json.loads((directory / _DIGESTS).read_bytes())
    for key, now in digests.items():
        if stored.get(key) != now:
            component, option = key.split(".")
            value = getattr(getattr(config, component).instance, option) or "the default"
            raise rlkernel.InputError(
                f"{key} ({value}) has changed since this run began; put it back, or start a new run"
            )
