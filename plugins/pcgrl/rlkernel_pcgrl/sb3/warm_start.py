"""Warm starts from another run, or from a ``model.zip``."""

import pickle
import zipfile
from pathlib import Path
from typing import Any

import torch

import rlkernel
from rlkernel_pcgrl.sb3 import checkpoints
from rlkernel_pcgrl.sb3.models import Model

_UNREADABLE = (OSError, KeyError, RuntimeError, zipfile.BadZipFile, pickle.UnpicklingError)


def load(model: Model, source: Path, run: rlkernel.Run) -> None:
    """Copy a policy's weights into ``model``, with the statistics that normalise its inputs."""
    weights, statistics = _of_run(source) if source.is_dir() else _of_export(source)
    own = model.policy.state_dict()
    if {k: v.shape for k, v in weights.items()} != {k: v.shape for k, v in own.items()}:
        raise rlkernel.InputError(
            f"the weights in {source} do not fit this policy; use the game, representation, "
            "observation and algorithm that they were trained with"
        )
    model.policy.load_state_dict(weights)
    _load_statistics(model, statistics, source, run)


def _load_statistics(model: Model, statistics: Any, source: Path, run: rlkernel.Run) -> None:
    """Carry the normaliser over. ``statistics`` is ``None`` where they exist only as a pickle."""
    ours = checkpoints.running_statistics(model)

    def warn(event: str, problem: str) -> None:
        run.log.warning(event, message=f"trainer.initial_weights: {source} {problem}")

    if statistics is None:
        warn(
            "normalizer_dropped",
            "keeps its normaliser statistics in vecnormalize.pkl, a pickle, which is never read. "
            "To carry them over, name a run directory that has its checkpoints",
        )
        return
    if statistics.keys() - ours.keys():
        warn(
            "normalizer_dropped",
            "normalised values that this run leaves raw, so its weights will meet another scale. "
            "To carry the statistics over, set trainer.normalize as it was there",
        )
    if ours.keys() - statistics.keys() - {"returns"}:
        warn(
            "normalizer_missing",
            "has no statistics for the observations that trainer.normalize scales, "
            "so its weights will meet another scale",
        )
    for key in ours.keys() & statistics.keys():
        checkpoints.load_statistics(ours[key], statistics[key])
    if normalizer := model.get_vec_normalize_env():  # The envs have been reset already.
        model._last_obs = normalizer.normalize_obs(normalizer.get_original_obs())


def _of_run(directory: Path) -> tuple[Any, Any]:
    """Read a run's best checkpoint. None of the run's code is imported, so it needs no trust."""
    run = rlkernel.RunDirectory(directory)
    exported = run.file("artifacts/model.zip")
    try:
        learned = run.checkpoint("best") / checkpoints.MODEL_FILE
    except rlkernel.InputError:
        if not exported.is_file():
            raise
        return _of_export(exported)
    try:
        state = checkpoints.read(learned)
        return state["parameters"]["policy"], state["statistics"]
    except _UNREADABLE:
        raise rlkernel.InputError(f"{directory} is not a run of the trainer sb3") from None


def _of_export(file: Path) -> tuple[Any, Any]:
    return _of_zip(file), None if file.with_name("vecnormalize.pkl").exists() else {}


def _of_zip(file: Path) -> Any:
    """Read the weights in a ``model.zip``. Its other members hold pickles, and stay unread."""
    try:
        with zipfile.ZipFile(file) as archive, archive.open("policy.pth") as member:
            return torch.load(member, map_location="cpu", weights_only=True)
    except FileNotFoundError:
        raise rlkernel.InputError(f"there is no run or model.zip at {file}") from None
    except _UNREADABLE:
        raise rlkernel.InputError(f"{file} is not a model.zip of Stable-Baselines3") from None
