"""Tuned default hyperparameters, for the options that are left null."""

from typing import Any

import attrs

from rlkernel_pcgrl.envs.core.task import LevelTask
from rlkernel_pcgrl.sb3.hyperparameters import Hyperparameters

_ON_POLICY = {"ent_coef", "gae_lambda", "vf_coef", "max_grad_norm"}
SPECIFIC_OPTIONS = {
    "ppo": _ON_POLICY | {"batch_size", "n_epochs", "clip_range"},
    "a2c": _ON_POLICY,
    "sac": {"batch_size", "buffer_size", "learning_starts", "gradient_steps", "target_entropy"},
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


def inapplicable(algorithm: str) -> set[str]:
    return set().union(*SPECIFIC_OPTIONS.values()) - SPECIFIC_OPTIONS[algorithm]


def values(options: Hyperparameters, task: LevelTask | None) -> dict[str, Any]:
    tuned = dict(_GENERAL[options.algorithm])
    if task is not None:
        tuned |= {"schedule": "linear"} | task.tuned(options.algorithm)
    return tuned


def fill(options: Hyperparameters, tuned: dict[str, Any]) -> Hyperparameters:
    """Fill the null options from ``tuned``, and clear those that the algorithm lacks."""
    changes = {name: value for name, value in tuned.items() if getattr(options, name) is None}
    changes |= dict.fromkeys(inapplicable(options.algorithm))
    return attrs.evolve(options, **changes)
