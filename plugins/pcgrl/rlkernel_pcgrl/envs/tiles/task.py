"""The env component ``pcgrl``."""

from typing import Any, ClassVar

import attrs

import rlkernel
from rlkernel_pcgrl import migrations
from rlkernel_pcgrl.batch import LevelBatch
from rlkernel_pcgrl.envs.mixed_sizes import MixedSizes
from rlkernel_pcgrl.envs.tiles.gym import LevelVectorEnv
from rlkernel_pcgrl.envs.tiles.options import TaskSpec


@attrs.frozen(kw_only=True)
class Task(TaskSpec):
    """Edit random maps, a tile at a time, into levels of a game."""

    reward_batch: ClassVar = LevelBatch

    @staticmethod
    def obsolete_options(_given: dict[str, Any]) -> tuple[str, ...]:
        return migrations.OBSOLETE_ENV_OPTIONS

    @rlkernel.hookimpl
    def make_env(self, run: rlkernel.Run, count: int) -> Any:
        if run.training and not run.config.rewards:
            raise rlkernel.InputError("rewards: there is none; add rewards.level_quality.weight=1")
        if self.sizes:
            return MixedSizes(count, self, run.reward)
        return LevelVectorEnv(count, task=self, reward=run.reward)
