"""Warm starts from another run, or from a ``model.zip``."""

import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import torch

import rlkernel
from rlkernel_pcgrl import migrations
from rlkernel_pcgrl.policies.stored import StoredPolicy
from rlkernel_pcgrl.sb3 import checkpoints
from rlkernel_pcgrl.sb3.algorithms.base import Algorithm

_UNREADABLE = (
    OSError,
    KeyError,
    RuntimeError,
    ValueError,
    zipfile.BadZipFile,
    pickle.UnpicklingError,
)


def read(source: Path) -> StoredPolicy:
    """Read a run's best checkpoint, or a ``model.zip``. None of their code runs."""
    if source.is_dir():
        run = rlkernel.RunDirectory(source)
        if policy := _of_run(run):
            return policy
        source = run.file("artifacts/model.zip")
    policy = _of_zip(source)
    if not source.with_name("vecnormalize.pkl").exists():
        return policy
    folder = source.absolute().parent.parent  # A run's own export has its statistics in the run.
    best = _of_run(rlkernel.RunDirectory(folder)) if (folder / "run.json").is_file() else None
    if best and all(np.array_equal(w, best.weights.get(k, [])) for k, w in policy.weights.items()):
        return best
    raise _refusal(
        source,
        "keeps its normaliser statistics in vecnormalize.pkl, a pickle, which is never read. "
        "Name a run directory that has its checkpoints. If only rewards were normalised, "
        "a copy of the model.zip in another folder will do",
    )


def load(model: Algorithm, policy: StoredPolicy, source: Path) -> None:
    """Copy a policy's weights into ``model``, with the statistics that normalise its inputs."""
    try:
        checkpoints.load_policy(model, policy)
    except RuntimeError:
        raise rlkernel.InputError(
            f"the weights in {source} do not fit this policy; use the game, representation, "
            "observation and algorithm that they were trained with"
        ) from None

    def warn(event: str, problem: str) -> None:
        assert model.run
        model.run.log.warning(event, message=f"trainer.initial_weights: {source} {problem}")

    ours, theirs = checkpoints.running_statistics(model).keys(), policy.statistics.keys()
    if theirs - ours - {"returns"}:
        raise _refusal(
            source,
            "normalised observations that this run leaves raw, so its weights would meet another "
            "scale; set trainer.normalize as it was there",
        )
    if "returns" in theirs - ours:
        warn(
            "normalizer_dropped",
            "normalised rewards, which this run leaves raw, so its critic must learn their scale. "
            "To carry the statistics over, set trainer.normalize as it was there",
        )
    if ours - theirs - {"returns"}:
        warn(
            "normalizer_missing",
            "has no statistics for the observations that trainer.normalize scales, "
            "so its weights will meet another scale",
        )
    if normalizer := model.get_vec_normalize_env():  # The envs have been reset already.
        _, raw, starts = model.last_step
        model.last_step = [normalizer.normalize_obs(raw), raw, starts]


def _refusal(source: Path, problem: str) -> rlkernel.InputError:
    return rlkernel.InputError(f"trainer.initial_weights: {source} {problem}")


def _of_run(run: rlkernel.RunDirectory) -> StoredPolicy | None:
    """Read a run's best checkpoint. Return ``None`` if only its export can be read."""
    try:
        with run.migrated(migrations.MIGRATIONS) as folder:
            return StoredPolicy.read(folder)
    except rlkernel.InputError:
        if not run.file("artifacts/model.zip").is_file():
            raise
        return None
    except _UNREADABLE:
        raise rlkernel.InputError(f"{run.path} is not a run of the trainer sb3") from None


def _of_zip(file: Path) -> StoredPolicy:
    """Read a ``model.zip``, and none of its pickles."""
    try:
        with zipfile.ZipFile(file) as archive, archive.open("policy.pth") as member:
            tensors = torch.load(member, map_location="cpu", weights_only=True)
            data = json.loads(archive.read("data"))
        settings = migrations.export_clips_inputs(data), bool(data.get("general_inputs"))
        return StoredPolicy({name: each.numpy() for name, each in tensors.items()}, {}, *settings)
    except FileNotFoundError:
        raise rlkernel.InputError(f"there is no run or model.zip at {file}") from None
    except _UNREADABLE:
        raise rlkernel.InputError(f"{file} is not a model.zip of Stable-Baselines3") from None
