"""Starting from another run's weights, or from those in a ``model.zip``."""

import pickle
import zipfile
from pathlib import Path
from typing import Any

import torch

import rlkernel
from rlkernel_pcgrl.sb3.models import Model
from rlkernel_pcgrl.sb3.options import Sb3

WEIGHTS_ALONE = dict.fromkeys(["rewards", "losses"])
"""Overrides that open a run without importing the terms that it was trained on."""


def load_weights(model: Model, source: Path) -> None:
    weights = _of_run(source) if source.is_dir() else _of_zip(source)
    own = model.policy.state_dict()
    if {k: v.shape for k, v in weights.items()} != {k: v.shape for k, v in own.items()}:
        raise rlkernel.InputError(
            f"the weights in {source} do not fit this policy; use the game, representation, "
            "observation and algorithm that they were trained with"
        )
    model.policy.load_state_dict(weights)


def _of_run(directory: Path) -> Any:
    with rlkernel.load(directory, WEIGHTS_ALONE | {"device": "cpu"}, trained_by=Sb3) as trainer:
        return trainer.model.policy.state_dict()


def _of_zip(file: Path) -> Any:
    """The archive's other members hold pickles, and stay unread."""
    try:
        with zipfile.ZipFile(file) as archive, archive.open("policy.pth") as member:
            return torch.load(member, map_location="cpu", weights_only=True)
    except FileNotFoundError:
        raise rlkernel.InputError(f"there is no run or model.zip at {file}") from None
    except (OSError, KeyError, RuntimeError, zipfile.BadZipFile, pickle.UnpicklingError):
        raise rlkernel.InputError(f"{file} is not a model.zip of Stable-Baselines3") from None
