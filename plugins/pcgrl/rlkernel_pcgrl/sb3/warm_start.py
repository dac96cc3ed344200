"""Warm starts from another run, or from a ``model.zip``."""

import pickle
import zipfile
from pathlib import Path
from typing import Any

import torch

import rlkernel
from rlkernel_pcgrl.sb3 import checkpoints
from rlkernel_pcgrl.sb3.models import Model

WITHOUT_OBJECTIVES = dict.fromkeys(["rewards", "losses"])
"""Overrides that open a run without importing the terms that it was trained on."""
_UNREADABLE = (OSError, KeyError, RuntimeError, zipfile.BadZipFile, pickle.UnpicklingError)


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
    """Read a run's best checkpoint. None of the run's code is imported, so it needs no trust."""
    run = rlkernel.RunDirectory(directory)
    exported = run.file("artifacts/model.zip")
    try:
        learned = run.checkpoint("best") / checkpoints.MODEL_FILE
    except rlkernel.InputError:
        if not exported.is_file():
            raise
        return _of_zip(exported)
    try:
        return checkpoints.read(learned)["parameters"]["policy"]
    except _UNREADABLE:
        raise rlkernel.InputError(f"{directory} is not a run of the trainer sb3") from None


def _of_zip(file: Path) -> Any:
    """Read the weights in a ``model.zip``. Its other members hold pickles, and stay unread."""
    try:
        with zipfile.ZipFile(file) as archive, archive.open("policy.pth") as member:
            return torch.load(member, map_location="cpu", weights_only=True)
    except FileNotFoundError:
        raise rlkernel.InputError(f"there is no run or model.zip at {file}") from None
    except _UNREADABLE:
        raise rlkernel.InputError(f"{file} is not a model.zip of Stable-Baselines3") from None
