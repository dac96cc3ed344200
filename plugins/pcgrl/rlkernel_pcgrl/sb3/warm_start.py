"""Warm starts from another run, or from a ``model.zip``."""

import json
import pickle
import re
import zipfile
from pathlib import Path
from typing import Any, NoReturn

import attrs
import torch

import rlkernel
from rlkernel_pcgrl.sb3 import checkpoints
from rlkernel_pcgrl.sb3.models import INPUT_VERSION, Model

_UNREADABLE = (
    OSError,
    KeyError,
    RuntimeError,
    ValueError,
    zipfile.BadZipFile,
    pickle.UnpicklingError,
)
_HIDDEN_LAYER = re.compile(
    r"(network|features_extractor)\.(first|rest\.\d+)\.weight"
    r"|(mlp_extractor\.policy_net|actor\.latent_pi)\.\d+\.weight"
)


@attrs.frozen
class StoredPolicy:
    source: Path
    weights: Any
    statistics: Any
    """The normaliser's, or ``None`` where they exist only as a pickle."""
    input_version: Any


def read(source: Path) -> StoredPolicy:
    """Read a run or a ``model.zip``. A run's own export has its statistics in the run."""
    if source.is_dir():
        return StoredPolicy(source, *_of_run(source))
    weights, statistics, version = _of_export(source)
    if statistics is None and (run := source.absolute().parent.parent / "run.json").is_file():
        best, statistics, _ = _of_run(run.parent)
        if best.keys() != weights.keys() or not all(best[k].equal(weights[k]) for k in best):
            statistics = None
    return StoredPolicy(source, weights, statistics, version)


def hidden_widths(weights: Any) -> list[int]:
    """Return the ``trainer.hidden`` that a policy's weights were made with."""
    return [len(tensor) for name, tensor in weights.items() if _HIDDEN_LAYER.fullmatch(name)]


def load(model: Model, stored: StoredPolicy, run: rlkernel.Run) -> None:
    """Copy a policy's weights into ``model``, with the statistics that normalise its inputs."""
    weights, source, own = stored.weights, stored.source, model.policy.state_dict()
    if {k: v.shape for k, v in weights.items()} != {k: v.shape for k, v in own.items()}:
        raise rlkernel.InputError(
            f"the weights in {source} do not fit this policy; use the game, representation, "
            "observation and algorithm that they were trained with"
        )
    model.policy.load_state_dict(weights)
    _load_statistics(model, stored.statistics, source, run)


def _load_statistics(model: Model, statistics: Any, source: Path, run: rlkernel.Run) -> None:
    """Carry the normaliser over. ``statistics`` is ``None`` where they exist only as a pickle."""
    ours = checkpoints.running_statistics(model)

    def warn(event: str, problem: str) -> None:
        run.log.warning(event, message=f"trainer.initial_weights: {source} {problem}")

    def refuse(problem: str) -> NoReturn:
        raise rlkernel.InputError(f"trainer.initial_weights: {source} {problem}")

    if statistics is None:
        refuse(
            "keeps its normaliser statistics in vecnormalize.pkl, a pickle, which is never read. "
            "Name a run directory that has its checkpoints. If only rewards were normalised, "
            "a copy of the model.zip in another folder will do"
        )
    if statistics.keys() - ours.keys() - {"returns"}:
        refuse(
            "normalised observations that this run leaves raw, so its weights would meet another "
            "scale; set trainer.normalize as it was there"
        )
    if "returns" in statistics.keys() - ours.keys():
        warn(
            "normalizer_dropped",
            "normalised rewards, which this run leaves raw, so its critic must learn their scale. "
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


def _of_run(directory: Path) -> tuple[Any, Any, Any]:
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
        return state["parameters"]["policy"], state["statistics"], state.get(INPUT_VERSION, 1)
    except _UNREADABLE:
        raise rlkernel.InputError(f"{directory} is not a run of the trainer sb3") from None


def _of_export(file: Path) -> tuple[Any, Any, Any]:
    weights, version = _of_zip(file)
    return weights, None if file.with_name("vecnormalize.pkl").exists() else {}, version


def _of_zip(file: Path) -> tuple[Any, Any]:
    """Read the weights and input version in a ``model.zip``. Its pickles are never loaded."""
    try:
        with zipfile.ZipFile(file) as archive, archive.open("policy.pth") as member:
            version = json.loads(archive.read("data")).get(INPUT_VERSION, 1)
            return torch.load(member, map_location="cpu", weights_only=True), version
    except FileNotFoundError:
        raise rlkernel.InputError(f"there is no run or model.zip at {file}") from None
    except _UNREADABLE:
        raise rlkernel.InputError(f"{file} is not a model.zip of Stable-Baselines3") from None
