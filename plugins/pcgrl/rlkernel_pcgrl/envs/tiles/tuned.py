"""The trainer's tuned options for the env ``pcgrl``, by algorithm and representation."""

from typing import Any

# An edit's effect shows at once, so short horizons learn far faster than the usual 0.99.
_WIDE = {"gamma": 0.8, "gae_lambda": 0.7, "ent_coef": 0.02, "learning_rate": 1e-2}
_CURSOR = {"gamma": 0.5, "gae_lambda": 0.5, "ent_coef": 0.1, "learning_rate": 3e-3}
_TURTLE = _CURSOR | {"gamma": 0.9, "gae_lambda": 0.8, "ent_coef": 0.03}
_SAC = {"n_steps": 4, "gradient_steps": 2, "learning_rate": 5e-3, "learning_starts": 1024}
_SAC_WIDE = _SAC | {"n_envs": 64, "gradient_steps": 4, "batch_size": 64, "learning_rate": 1e-2}
TUNED: dict[tuple[str, str], dict[str, Any]] = {
    ("ppo", "wide"): _WIDE | {"n_envs": 128, "n_steps": 16, "batch_size": 256, "n_epochs": 1},
    ("ppo", "narrow"): _CURSOR | {"n_envs": 512, "n_steps": 16, "batch_size": 1024, "n_epochs": 1},
    ("ppo", "turtle"): _TURTLE | {"n_envs": 512, "n_steps": 16, "batch_size": 1024, "n_epochs": 1},
    ("a2c", "wide"): _WIDE | {"n_envs": 64, "n_steps": 4},
    ("a2c", "narrow"): _CURSOR | {"n_envs": 256, "n_steps": 4},
    ("a2c", "turtle"): _TURTLE | {"n_envs": 256, "n_steps": 4},
    ("sac", "wide"): _SAC_WIDE | {"gamma": 0.8},
    ("sac", "narrow"): _SAC | {"n_envs": 256, "gamma": 0.5},
    ("sac", "turtle"): _SAC | {"n_envs": 128, "gamma": 0.9},
}

# An agent that sees the best edit elsewhere gains by waiting for it, and its steps cost more.
_PATIENT = {"n_envs": 128, "gamma": 0.95, "gae_lambda": 0.8, "ent_coef": 0.03}
WITH_ACTION_FEATURES: dict[tuple[str, str], dict[str, Any]] = {
    ("ppo", "narrow"): _PATIENT | {"n_steps": 32, "batch_size": 512, "learning_rate": 5e-3},
    ("ppo", "turtle"): _PATIENT | {"batch_size": 256, "learning_rate": 1e-2},
    ("a2c", "narrow"): _PATIENT | {"n_steps": 8, "ent_coef": 0.05},
    ("a2c", "turtle"): _PATIENT | {"learning_rate": 5e-3},
    ("sac", "narrow"): {"gamma": 0.95},
    ("sac", "turtle"): {"gamma": 0.95},
}

ENTROPY_SHARES = {"wide": 0.6, "narrow": 0.08, "turtle": 0.35}
"""SAC's first target, as a share of the greatest entropy. Narrow should keep most tiles."""

TIMESTEPS = {
    ("binary", "wide"): {"ppo": 120_000, "a2c": 120_000, "sac": 60_000},
    ("binary", "narrow"): {"ppo": 600_000, "a2c": 1_200_000, "sac": 1_400_000},
    ("binary", "turtle"): {"ppo": 400_000, "a2c": 400_000, "sac": 400_000},
    ("zelda", "wide"): {"ppo": 120_000, "a2c": 150_000, "sac": 100_000},
    ("zelda", "narrow"): {"ppo": 600_000, "a2c": 600_000, "sac": 800_000},
    ("zelda", "turtle"): {"ppo": 200_000, "a2c": 250_000, "sac": 200_000},
    ("sokoban", "wide"): {"ppo": 300_000, "a2c": 300_000, "sac": 200_000},
    ("sokoban", "narrow"): {"ppo": 600_000, "a2c": 600_000, "sac": 1_200_000},
    ("sokoban", "turtle"): {"ppo": 300_000, "a2c": 300_000, "sac": 300_000},
}
"""How long ``rlkernel pcgrl train`` runs by default."""
