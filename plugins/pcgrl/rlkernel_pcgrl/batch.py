"""The batches that this plugin gives to rewards and losses."""

from typing import TYPE_CHECKING, Any

import attrs

import rlkernel
from rlkernel_pcgrl.arrays import Flags, Floats, Levels
from rlkernel_pcgrl.rules.game import Stats

if TYPE_CHECKING:
    import torch


@attrs.frozen(kw_only=True, eq=False)
class LevelBatch(rlkernel.Batch):
    """One step of a batch of level envs. ``work`` counts a game's solver states."""

    levels: Levels
    """``(B, height, width)`` tile indices after the step."""
    previous_levels: Levels
    stats: Stats
    """``stats["regions"]``, ``stats.playable``, ``stats.wins``: ``(B,)`` each."""
    previous_stats: Stats
    changed: Flags
    """``(B,)``: the step changed a tile."""
    ended: Flags
    """``(B,)``: the step was its episode's last."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.levels.shape[:1]


@attrs.frozen(kw_only=True, eq=False)
class StyledBatch(LevelBatch):
    """One step of the env ``styled``. An edit may change many tiles, and is undone if it harms."""

    style_cost: Floats
    """``(B,)``: how unlike the examples the terrain is, in the units of the goals' weights."""
    previous_style_cost: Floats


@attrs.frozen(kw_only=True, eq=False)
class StepBatch(rlkernel.Batch):
    """One step of a batch of Gymnasium envs. Rewards on it are added to the env's own."""

    observations: Any
    """After the step, and before any reset."""
    previous_observations: Any
    env_rewards: Floats
    ended: Flags

    @property
    def shape(self) -> tuple[int, ...]:
        return self.env_rewards.shape


@attrs.frozen(kw_only=True, eq=False)
class PolicyBatch(rlkernel.Batch):
    """One PPO or A2C minibatch, with gradients. Losses on it are added to the algorithm's own."""

    observations: Any
    values: "torch.Tensor"
    """``(B,)``: the critic's estimates."""
    log_probs: "torch.Tensor"
    """``(B,)``: of ``actions``, under the policy as it now is."""
    entropy: "torch.Tensor | None"

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.log_probs.shape)
