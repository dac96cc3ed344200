"""gym-pcgrl's observations ``onehot`` and ``raw``, and the space of every observation."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

import rlkernel
from rlkernel_pcgrl.arrays import Ints, Levels
from rlkernel_pcgrl.envs.tiles.options import TileOptions

_MAX_WINDOW_REACH = 64  # At 256, a policy's first layer would take gigabytes.


def space(task: TileOptions, observe: Callable[[], Any]) -> spaces.Space[Any]:
    """Return the space of one observation, given a way to make a batch of them."""
    has_window = task.observation == "onehot" and task.representation != "wide"
    if has_window and max(task.shape) > _MAX_WINDOW_REACH:
        raise rlkernel.InputError(
            f"onehot's window suits levels of up to {_MAX_WINDOW_REACH} tiles a side; "
            "use the observation `features`"
        )
    sample = observe()
    if task.observation in {"features", "action_features"}:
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


def raw(task: TileOptions, levels: Levels, cursor: Ints, heatmap: Ints) -> dict[str, Ints]:
    parts = {"map": levels, "heatmap": heatmap.reshape(levels.shape)}
    if task.representation != "wide":
        y, x = np.divmod(cursor, task.shape[1])
        parts["pos"] = np.stack([x, y], 1)
    return {key: part.astype(np.int32) for key, part in parts.items()}


def onehot(task: TileOptions, levels: Levels, cursor: Ints) -> Ints:
    """One-hot encode the map, or a window centred on the cursor, with channels last."""
    if task.representation != "wide":
        reach = max(task.shape)
        padded = np.pad(
            levels, [(0, 0), (reach, reach), (reach, reach)], constant_values=task.rules.legend.wall
        )
        windows = np.lib.stride_tricks.sliding_window_view(padded, (2 * reach, 2 * reach), (1, 2))
        levels = windows[(np.arange(len(levels)), *np.divmod(cursor, task.shape[1]))]
    kinds = len(task.rules.tiles)
    codes = np.eye(kinds, dtype=np.uint8)
    encoded: Ints = (codes[:, 1:] if kinds == 2 else codes)[levels]
    return encoded
