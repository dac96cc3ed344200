"""Bringing what earlier releases stored up to date. No other file knows of older versions."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import rlkernel
from rlkernel_pcgrl.arrays import Levels
from rlkernel_pcgrl.policies.stored import FILE, StoredPolicy


def _to_version_2(folder: Path, _config: dict[str, Any]) -> None:
    """Version 1 kept the policy in ``learned.pt``, and counters under SB3's private names."""
    import torch

    learned, progress = (
        torch.load(folder / name, map_location="cpu", weights_only=True)
        for name in ("learned.pt", "in_progress.pt")
    )
    weights = {name: each.numpy() for name, each in learned["parameters"].pop("policy").items()}
    statistics = {
        key: {name: v["numpy"].numpy() if isinstance(v, dict) else v for name, v in each.items()}
        for key, each in learned["statistics"].items()
    }
    StoredPolicy(weights, statistics, learned.get("input_version", 1) == 1).write(folder)
    counters = ("num_timesteps", "_n_updates", "_episode_num")
    training = {
        "optimizers": learned["parameters"],
        "counters": [learned["counters"][name] for name in counters],
        "log_ent_coef": learned["log_ent_coef"],
    }
    last = ("_last_obs", "_last_original_obs", "_last_episode_starts")
    progress["last"] = [progress["last"][name] for name in last]
    file = folder / "version.json"
    had_wide_seeds = not file.exists() or json.loads(file.read_bytes()) == 1
    if had_wide_seeds and "histories" in (progress["env"] or ()):
        progress["env"] = None  # A Gymnasium env's episodes cannot be replayed from today's seeds.
    progress["env"] = _in_groups(progress["env"])
    torch.save(training, folder / "training.pt")
    torch.save(progress, folder / "in_progress.pt")


def _in_groups(env: Any) -> Any:
    """Version 1 had a form of state for each of three vector envs of levels."""
    keys = set(env) if isinstance(env, dict) else None
    if keys == {"arrays", "stats", "waiting", "generator"}:
        return {"groups": [env]}
    if keys == {"parts"}:
        return {"groups": env["parts"]}
    if keys != {"groups", "generator"}:
        return env
    groups = []
    for arrays in env["groups"]:  # Their statistics had a row for each level, and not a column.
        moved = {name: arrays.pop(name)["numpy"].movedim(0, -1) for name in ("table", "bounds")}
        stats = {name: {"numpy": each.contiguous()} for name, each in moved.items()}
        groups.append({"arrays": arrays, "stats": stats, "generator": env["generator"]})
    return {"groups": groups}


def _to_version_3(folder: Path, _config: dict[str, Any]) -> None:
    """Until version 3, every policy's inputs were specific to its game."""
    for file in folder.rglob(FILE):
        with np.load(file) as arrays:
            pinned: dict[str, Any] = {**arrays, "general_inputs": False}
        np.savez(file, **pinned)


MIGRATIONS = (_to_version_2, _to_version_3)
OBSOLETE_ENV_OPTIONS = ("input_version",)


def export_clips_inputs(data: dict[str, Any]) -> bool:
    """Return whether a ``model.zip`` was trained on clipped inputs, given its ``data``."""
    # Our first exports were clipped and do not say so. One that SB3 alone saved has _last_obs.
    version = data.get("input_version", 2 if "_last_obs" in data else 1)
    return bool(data.get("clip_inputs", version == 1))


def former_split(maps: Sequence[Levels]) -> rlkernel.Splits[NDArray[np.intp]]:
    """Split start maps as a run of format 1 did. A part that got no map took them all."""
    parts = rlkernel.hold_out((each.tobytes().hex() for each in maps), (0.2, 1000), (0.1, 250))
    test, validation, train = (part if len(part) else np.arange(len(maps)) for part in parts)
    return rlkernel.Splits(train, validation, test)
