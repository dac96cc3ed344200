"""Telling a user's own rewards from those that follow from a game's goals and examples."""

import rlkernel
from rlkernel_pcgrl.rewards.level_quality import LevelQuality
from rlkernel_pcgrl.rewards.level_style import LevelStyle


def has_own_reward(run: rlkernel.Run) -> bool:
    terms = run.config.rewards.values()
    return any(t.weight and not isinstance(t.instance, LevelQuality | LevelStyle) for t in terms)
