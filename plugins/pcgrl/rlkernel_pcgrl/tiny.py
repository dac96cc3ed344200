"""Tiny training jobs, for ``rlkernel.testing``."""

from pathlib import Path
from typing import Any

_TRAINER = {"use": "sb3", "n_envs": 8, "n_steps": 8, "batch_size": 32, "episodes": 8}


def pcgrl(_folder: Path) -> dict[str, Any]:
    """PPO on zelda, for games, rewards on a LevelBatch and losses on a PolicyBatch."""
    env = {"use": "pcgrl", "game": "zelda", "representation": "wide"}
    return {"trainer": dict(_TRAINER), "env": env, "rewards": {"level_quality": {}}}


def gymnasium(_folder: Path) -> dict[str, Any]:
    """PPO on CartPole, for envs and for rewards on a StepBatch."""
    return {"trainer": dict(_TRAINER), "env": {"use": "gymnasium", "id": "CartPole-v1"}}
