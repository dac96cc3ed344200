"""Telling a user's own rewards from those that follow from a game's goals, examples or marks."""

import rlkernel
from rlkernel_pcgrl.rewards.level_quality import LevelQuality
from rlkernel_pcgrl.rewards.level_style import LevelStyle
from rlkernel_pcgrl.rewards.taste import TasteReward

_BUILT_IN = LevelQuality | LevelStyle | TasteReward


def has_own_reward(run: rlkernel.Run) -> bool:
    terms = run.config.rewards.values()
    return any(t.weight and not isinstance(t.instance, _BUILT_IN) for t in terms)
