"""Tiny training jobs, for ``rlkernel.testing``."""

import shutil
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


def styled(folder: Path) -> dict[str, Any]:
    """PPO on small floors in the style of examples, for rewards on a StyledBatch."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("crypt.txt", "crypt.yaml"):
        game = shutil.copy(Path(__file__).parent / "games" / name, folder)
    env = {"use": "styled", "game": str(game), "width": 20, "height": 14, "edits_per_cell": 0.01}
    rewards: dict[str, Any] = {"level_quality": {}, "level_style": {}}
    return {"trainer": dict(_TRAINER), "env": env, "rewards": rewards}


def reverse_play(_folder: Path) -> dict[str, Any]:
    """PPO on Sokoban puzzles that are played backward from their solved state."""
    env = {"use": "reverse_play", "game": "sokoban-large", "max_edits": 5, "budget": 300}
    return {"trainer": dict(_TRAINER), "env": env, "rewards": {"level_quality": {}}}
