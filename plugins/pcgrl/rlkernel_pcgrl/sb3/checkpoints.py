"""Checkpoint files that hold no pickled code, and moving a policy between them and a model."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm

from rlkernel_pcgrl.envs.core.task import LevelTask
from rlkernel_pcgrl.policies.stored import StoredPolicy

_ARRAY = "numpy"


def stored_policy(model: BaseAlgorithm, task: LevelTask | None) -> StoredPolicy:
    weights = {name: each.numpy(force=True) for name, each in model.policy.state_dict().items()}
    statistics = {key: dict(vars(each)) for key, each in running_statistics(model).items()}
    settings = (task.clip_inputs, task.general_inputs) if task else (False, False)
    return StoredPolicy(weights, statistics, *settings)


def load_policy(model: BaseAlgorithm, policy: StoredPolicy) -> None:
    """Copy the weights into a model, and the statistics that both of them have."""
    model.policy.load_state_dict({name: torch.tensor(w) for name, w in policy.weights.items()})
    for key, running in running_statistics(model).items():
        if saved := policy.statistics.get(key):
            running.mean, running.var, running.count = saved["mean"], saved["var"], saved["count"]


def running_statistics(model: BaseAlgorithm) -> dict[str, Any]:
    """Return the normaliser's ``RunningMeanStd`` of the returns and of each scaled input."""
    normalizer = model.get_vec_normalize_env()
    if normalizer is None:
        return {}
    observed = normalizer.obs_rms if normalizer.norm_obs else {}
    parts = observed if isinstance(observed, dict) else {"": observed}
    return {"returns": normalizer.ret_rms} | {
        f"observations/{key}": part for key, part in parts.items()
    }


def map_arrays(value: Any, function: Any) -> Any:
    """Apply ``function`` to each NumPy array or scalar in nested dicts and lists."""
    if isinstance(value, dict):
        return {key: map_arrays(item, function) for key, item in value.items()}
    if isinstance(value, list):
        return [map_arrays(item, function) for item in value]
    return function(value) if isinstance(value, np.ndarray | np.generic) else value


def write(file: Path, state: dict[str, Any]) -> None:
    """Save a state. ``weights_only`` refuses NumPy, so arrays are stored as marked tensors."""
    torch.save(
        map_arrays(state, lambda array: {_ARRAY: torch.from_numpy(np.asarray(array, order="C"))}),
        file,
    )


def read(file: Path) -> dict[str, Any]:
    def unmarked(value: Any) -> Any:
        if isinstance(value, dict) and value.keys() == {_ARRAY}:
            return value[_ARRAY].numpy()
        if isinstance(value, dict):
            return {key: unmarked(item) for key, item in value.items()}
        return [unmarked(item) for item in value] if isinstance(value, list) else value

    state: dict[str, Any] = unmarked(torch.load(file, map_location="cpu", weights_only=True))
    return state
