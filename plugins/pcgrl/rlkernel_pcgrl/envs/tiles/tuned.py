"""The trainer's tuned options for the env ``pcgrl``, by algorithm and representation."""

from typing import Any

# An edit's effect shows at once, so short horizons learn far faster than the usual 0.99.
_WIDE = {"gamma": 0.8, "gae_lambda": 0.7, "ent_coef": 0.02, "learning_rate": 1e-2}
_CURSOR = {"gamma": 0.5, "gae_lambda": 0.5, "ent_coef": 0.1, "learning_rate": 3e-3}
_TURTLE = _CURSOR | {"gamma": 0.9, "gae_lambda": 0.8, "ent_coef": 0.03}
_SAC = {
    "n_envs": 32,
    "n_steps": 8,
    "gradient_steps": 8,
    "gamma": 0.5,
    "learning_rate": 3e-3,
    "hidden": [64, 64],
    "learning_starts": 1024,
}
TUNED: dict[tuple[str, str], dict[str, Any]] = {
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
