"""Tuned default hyperparameters, for the options that are left null."""

from typing import Any

import attrs

from rlkernel_pcgrl.envs.tiles.options import LevelSpec, TaskSpec
from rlkernel_pcgrl.sb3.hyperparameters import Hyperparameters

_ON_POLICY = {"ent_coef", "gae_lambda", "vf_coef", "max_grad_norm"}
SPECIFIC_OPTIONS = {
    "ppo": _ON_POLICY | {"batch_size", "n_epochs", "clip_range"},
    "a2c": _ON_POLICY,
    "sac": {"batch_size", "buffer_size", "learning_starts", "gradient_steps"},
}
"""The options that some algorithms lack, by the algorithm that has them."""

# Stable-Baselines3's own, but for several envs at once, and SAC's steps gathered into updates.
_GENERAL: dict[str, dict[str, Any]] = {
    "ppo": {"n_envs": 8, "n_steps": 256, "batch_size": 64, "learning_rate": 3e-4},
    "a2c": {"n_envs": 8, "n_steps": 5, "learning_rate": 7e-4},
    "sac": {
        "n_envs": 1,
        "n_steps": 32,
        "gradient_steps": 32,
        "batch_size": 256,
        "learning_rate": 3e-4,
    },
}

# An edit's effect shows at once, so short horizons learn far faster than the usual 0.99.
_WIDE = {"gamma": 0.8, "gae_lambda": 0.7, "ent_coef": 0.02, "learning_rate": 1e-2}
_CURSOR = {"gamma": 0.5, "gae_lambda": 0.5, "ent_coef": 0.1, "learning_rate": 3e-3}
_TURTLE = _CURSOR | {"gamma": 0.9, "gae_lambda": 0.8, "ent_coef": 0.03}
_CANDIDATES = {
    "n_envs": 64,
    "n_steps": 16,
    "batch_size": 128,
    "n_epochs": 2,
    "hidden": [48, 32],
    "gamma": 0.8,
    "gae_lambda": 0.5,
    "ent_coef": 0.01,
    "learning_rate": 3e-3,
}
_SAC = {
    "n_envs": 32,
    "n_steps": 8,
    "gradient_steps": 8,
    "gamma": 0.5,
    "learning_rate": 3e-3,
    "hidden": [64, 64],
    "learning_starts": 1024,
}
_LEVELS: dict[tuple[str, str], dict[str, Any]] = {
    ("ppo", "wide"): _WIDE | {"n_envs": 128, "n_steps": 16, "batch_size": 256, "n_epochs": 1},
    ("ppo", "narrow"): _CURSOR | {"n_envs": 512, "n_steps": 16, "batch_size": 1024, "n_epochs": 1},
    ("ppo", "turtle"): _TURTLE | {"n_envs": 512, "n_steps": 16, "batch_size": 1024, "n_epochs": 1},
    ("a2c", "wide"): _WIDE | {"n_envs": 64, "n_steps": 4},
    ("a2c", "narrow"): _CURSOR | {"n_envs": 256, "n_steps": 4},
    ("a2c", "turtle"): _TURTLE | {"n_envs": 256, "n_steps": 4},
    ("sac", "wide"): _SAC,
    ("sac", "narrow"): _SAC,
    ("sac", "turtle"): _SAC | {"gamma": 0.9},
}


def inapplicable(algorithm: str) -> set[str]:
    return set().union(*SPECIFIC_OPTIONS.values()) - SPECIFIC_OPTIONS[algorithm]


def values(options: Hyperparameters, task: LevelSpec | None) -> dict[str, Any]:
    tuned = dict(_GENERAL[options.algorithm])
    if task is not None:
        tuned["schedule"] = "constant" if options.algorithm == "sac" else "linear"
        if not isinstance(task, TaskSpec):
            return tuned | _CANDIDATES
        tuned |= _LEVELS[options.algorithm, task.representation]
        if task.max_cells > 256:  # Keep a rollout of large levels about the size of one of 16 × 16.
            tuned["n_envs"] = max(2, tuned["n_envs"] * 256 // task.max_cells)
    return tuned


def fill(options: Hyperparameters, tuned: dict[str, Any]) -> Hyperparameters:
    """Fill the null options from ``tuned``, and clear those that the algorithm lacks."""
    changes = {name: value for name, value in tuned.items() if getattr(options, name) is None}
    changes |= dict.fromkeys(inapplicable(options.algorithm))
    return attrs.evolve(options, **changes)
