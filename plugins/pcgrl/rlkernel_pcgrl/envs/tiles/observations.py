"""Observations and their spaces: ``features``, and gym-pcgrl's ``onehot`` and ``raw``."""

from typing import Any

import numpy as np
from gymnasium import spaces

import rlkernel
from rlkernel_pcgrl.arrays import Ints
from rlkernel_pcgrl.envs.tiles import features
from rlkernel_pcgrl.envs.tiles.episodes import Episodes
from rlkernel_pcgrl.envs.tiles.options import TaskSpec

_MAX_WINDOW_REACH = 64  # At 256, a policy's first layer would take gigabytes.


def observe(episodes: Episodes) -> Any:
    """Return a batch of observations: an array, or for ``raw`` a dict of them."""
    kinds = {"features": features.observe, "onehot": _onehot, "raw": _raw}
    return kinds[episodes.task.observation](episodes)


def space(task: TaskSpec) -> spaces.Space[Any]:
    has_window = task.observation == "onehot" and task.representation != "wide"
    if has_window and max(task.shape) > _MAX_WINDOW_REACH:
        raise rlkernel.InputError(
            f"onehot's window suits levels of up to {_MAX_WINDOW_REACH} tiles a side; "
            "use the observation `features`"
        )
    sample = observe(Episodes.start(task, 1, np.random.default_rng(0)))
    if task.observation == "features":
        return spaces.Box(-10, 10, sample.shape[1:], np.float32)
    if task.observation == "onehot":
        return spaces.Box(0, 1, sample.shape[1:], np.uint8)
    highs = {
        "map": len(task.rules.tiles) - 1,
        "heatmap": task.max_changes,
        "pos": max(task.shape) - 1,
    }
    return spaces.Dict(
        {key: spaces.Box(0, highs[key], part.shape[1:], np.int32) for key, part in sample.items()}
    )


def _raw(episodes: Episodes) -> dict[str, Ints]:
    parts = {"map": episodes.levels, "heatmap": episodes.heatmap.reshape(episodes.levels.shape)}
    if episodes.task.representation != "wide":
        y, x = np.divmod(episodes.cursor, episodes.task.shape[1])
        parts["pos"] = np.stack([x, y], 1)
    return {key: part.astype(np.int32) for key, part in parts.items()}


def _onehot(episodes: Episodes) -> Ints:
    """One-hot encode the map, or a window centred on the cursor, with channels last."""
    task, levels = episodes.task, episodes.levels
    if task.representation != "wide":
        reach = max(task.shape)
        padded = np.pad(
            levels, [(0, 0), (reach, reach), (reach, reach)], constant_values=task.rules.legend.wall
        )
        windows = np.lib.stride_tricks.sliding_window_view(padded, (2 * reach, 2 * reach), (1, 2))
        levels = windows[(np.arange(len(levels)), *np.divmod(episodes.cursor, task.shape[1]))]
    kinds = len(task.rules.tiles)
    codes = np.eye(kinds, dtype=np.uint8)
    onehot: Ints = (codes[:, 1:] if kinds == 2 else codes)[levels]
    return onehot
