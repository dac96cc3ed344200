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
    game = _copy_game("crypt", folder)
    env = {"use": "styled", "game": game, "width": 20, "height": 14, "edits_per_cell": 0.01}
    rewards: dict[str, Any] = {"level_quality": {}, "level_style": {}}
    return {"trainer": dict(_TRAINER), "env": env, "rewards": rewards}


def rooms(folder: Path) -> dict[str, Any]:
    """PPO on the layouts of dungeons on a grid."""
    env = {"use": "rooms", "game": _copy_game("keep", folder), "max_edits": 5}
    return {"trainer": dict(_TRAINER), "env": env, "rewards": {"level_quality": {}}}


def reverse_play(_folder: Path) -> dict[str, Any]:
    """PPO on Sokoban puzzles that are played backward from their solved state."""
    env = {"use": "reverse_play", "game": "sokoban-large", "max_edits": 5, "budget": 300}
    return {"trainer": dict(_TRAINER), "env": env, "rewards": {"level_quality": {}}}


def _copy_game(name: str, folder: Path) -> str:
    """Copy a shipped game and its examples, and return the path of the game's copy."""
    folder.mkdir(parents=True, exist_ok=True)
    source = Path(__file__).parent / "games" / name
    shutil.copy(source.with_suffix(".txt"), folder)
    return str(shutil.copy(source.with_suffix(".yaml"), folder))
