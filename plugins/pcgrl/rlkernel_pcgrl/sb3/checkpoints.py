"""Checkpoint state for an exact resume, in files that hold no pickled code."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3 import SAC
from stable_baselines3.common.buffers import ReplayBuffer

from rlkernel_pcgrl.sb3.models import INPUT_VERSION, Model
from rlkernel_pcgrl.sb3.vec_env import VecEnvAdapter

MODEL_FILE = "learned.pt"
_COUNTERS = ("num_timesteps", "_n_updates", "_episode_num")
_LAST = ("_last_obs", "_last_original_obs", "_last_episode_starts")
_REPLAY = ("observations", "next_observations", "actions", "rewards", "dones", "timeouts")
_ARRAY = "numpy"


def model_state(model: Model) -> dict[str, Any]:
    """Return the weights, optimiser state, counters and normalisation statistics."""
    return {
        "parameters": model.get_parameters(),
        "counters": {name: getattr(model, name) for name in _COUNTERS},
        "statistics": {key: vars(running) for key, running in running_statistics(model).items()},
        "log_ent_coef": getattr(model, "log_ent_coef", None),
        INPUT_VERSION: getattr(model, INPUT_VERSION, None),
    }


def load_model_state(model: Model, state: dict[str, Any]) -> None:
    model.set_parameters(state["parameters"])
    for name in _COUNTERS:
        setattr(model, name, state["counters"][name])
    for key, running in running_statistics(model).items():
        load_statistics(running, state["statistics"][key])
    if isinstance(model, SAC) and model.log_ent_coef is not None:
        model.log_ent_coef.data.copy_(state["log_ent_coef"])


def load_statistics(running: Any, saved: dict[str, Any]) -> None:
    running.mean, running.var, running.count = saved["mean"], saved["var"], saved["count"]


def running_statistics(model: Model) -> dict[str, Any]:
    """Return the normaliser's ``RunningMeanStd`` of the returns and of each scaled input."""
    normalizer = model.get_vec_normalize_env()
    if normalizer is None:
        return {}
    observed = normalizer.obs_rms if normalizer.norm_obs else {}
    parts = observed if isinstance(observed, dict) else {"": observed}
    return {"returns": normalizer.ret_rms} | {
        f"observations/{key}": part for key, part in parts.items()
    }


def rollout_state(model: Model, adapter: VecEnvAdapter) -> dict[str, Any]:
    """Return the state of the episodes in progress, and SAC's replay buffer."""
    normalizer = model.get_vec_normalize_env()
    save_env = getattr(adapter.vector, "save_state", None)
    state = {
        "env": save_env and save_env(),
        "last": {name: getattr(model, name) for name in _LAST},
        "tallies": [adapter.returns, adapter.lengths],
        "discounted": normalizer and normalizer.returns,
        "sampler": model.action_space.np_random.bit_generator.state,
    }
    if buffer := getattr(model, "replay_buffer", None):
        position = {"pos": buffer.pos, "rows": buffer.buffer_size}
        state["replay"] = _rows(buffer, slice(buffer.size())) | position
    return state


def load_rollout_state(model: Model, adapter: VecEnvAdapter, state: dict[str, Any]) -> bool:
    """Restore ``rollout_state``. Return false if the env saved none, so its episodes restart."""
    model.action_space.np_random.bit_generator.state = state["sampler"]
    if buffer := getattr(model, "replay_buffer", None):
        _refill(buffer, state["replay"])
    if state["env"] is None:
        return False
    adapter.vector.load_state(state["env"])  # type: ignore[attr-defined]
    for name in _LAST:
        setattr(model, name, state["last"][name])
    adapter.returns, adapter.lengths = state["tallies"]
    if normalizer := model.get_vec_normalize_env():
        normalizer.returns = state["discounted"]
    return True


def halve_replay_buffer(buffer: ReplayBuffer) -> bool:
    """Halve a replay buffer's capacity, keeping its newest steps."""
    rows = buffer.buffer_size // 2
    if rows * buffer.n_envs < 1000:
        return False
    newest = np.arange(buffer.pos - min(buffer.size(), rows), buffer.pos) % buffer.buffer_size
    _refill(buffer, _rows(buffer, newest) | {"pos": len(newest) % rows, "rows": rows})
    return True


def _rows(buffer: ReplayBuffer, rows: Any) -> dict[str, Any]:
    return _map_arrays({name: getattr(buffer, name) for name in _REPLAY}, lambda array: array[rows])  # type: ignore[no-any-return]


def _refill(buffer: ReplayBuffer, saved: dict[str, Any]) -> None:
    def padded(array: Any) -> Any:
        whole = np.zeros((saved["rows"], *array.shape[1:]), array.dtype)
        whole[: len(array)] = array
        return whole

    for name in _REPLAY:
        setattr(buffer, name, _map_arrays(saved[name], padded))
    buffer.buffer_size, buffer.pos = saved["rows"], saved["pos"]
    buffer.full = len(saved["rewards"]) == saved["rows"]


def _map_arrays(value: Any, function: Any) -> Any:
    """Apply ``function`` to each NumPy array or scalar in nested dicts and lists."""
    if isinstance(value, dict):
        return {key: _map_arrays(item, function) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_arrays(item, function) for item in value]
    return function(value) if isinstance(value, np.ndarray | np.generic) else value


def write(file: Path, state: dict[str, Any]) -> None:
    """Save a state. ``weights_only`` refuses NumPy, so arrays are stored as marked tensors."""
    torch.save(
        _map_arrays(state, lambda array: {_ARRAY: torch.from_numpy(np.asarray(array, order="C"))}),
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
