"""The values that the trainer's options take when they are left null."""

from typing import Any

import attrs

from rlkernel_pcgrl.envs.task import Task
from rlkernel_pcgrl.sb3.options import Sb3

_ON_POLICY = {"ent_coef", "gae_lambda", "vf_coef", "max_grad_norm"}
ONLY = {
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
    ("a2c", "wide"): _WIDE | {"n_envs": 64, "n_steps": 4},
    ("a2c", "narrow"): _CURSOR | {"n_envs": 256, "n_steps": 4},
    ("sac", "wide"): _SAC,
    ("sac", "narrow"): _SAC,
    ("sac", "turtle"): _SAC | {"gamma": 0.9},
}
for _algorithm in ("ppo", "a2c"):
    _LEVELS[_algorithm, "turtle"] = _LEVELS[_algorithm, "narrow"] | {
        "gamma": 0.9,
        "gae_lambda": 0.8,
        "ent_coef": 0.03,
    }


def inapplicable(algorithm: str) -> set[str]:
    return set().union(*ONLY.values()) - ONLY[algorithm]


def values(options: Sb3, task: Task | None) -> dict[str, Any]:
    tuned = dict(_GENERAL[options.algorithm])
    if task is not None:
        tuned["schedule"] = "constant" if options.algorithm == "sac" else "linear"
        tuned |= _LEVELS[options.algorithm, task.representation]
        if task.room > 256:  # Keep a rollout of large levels about the size of one of 16 × 16.
            tuned["n_envs"] = max(2, tuned["n_envs"] * 256 // task.room)
    return tuned


def fill(options: Sb3, tuned: dict[str, Any]) -> Sb3:
    """``options`` with ``tuned`` for its nulls, and null for what its algorithm lacks."""
    changes = {name: value for name, value in tuned.items() if getattr(options, name) is None}
    changes |= dict.fromkeys(inapplicable(options.algorithm))
    return attrs.evolve(options, **changes)
