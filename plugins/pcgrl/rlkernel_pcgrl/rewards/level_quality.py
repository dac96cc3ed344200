"""The reward ``level_quality``, which comes from a game's goals."""

import attrs
import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Floats
from rlkernel_pcgrl.batch import LevelBatch
from rlkernel_pcgrl.rules import notation
from rlkernel_pcgrl.rules.game import Game


@attrs.define
class LevelQuality:
    """Reward each edit that brings a level nearer its game's goals.

    With no options, this is gym-pcgrl's reward.
    """

    preset: str | None = None
    """A set of goal weights that the game names: zelda and sokoban have `solvability`."""
    weights: dict[str, float] = attrs.Factory(dict)
    """Single goals' weights, as in {regions: 10}."""
    capped: bool = False
    """Stop paying for a longer path or solution once it is long enough."""
    playable_bonus: float = 0.0
    """Paid when a level becomes playable, and taken back when it stops being so."""
    goal_bonus: float = 0.0
    """Paid when an episode ends on a level that meets every goal."""
    edit_cost: float = 0.0
    """Charged for each step that changes the level."""
    step_cost: float = 0.0
    """Charged for every step, even one that changes nothing."""
    log_gaps: bool = False
    """Pay for the log of each weighted gap, so that a goal's last unit is not drowned by others."""

    _resolved: tuple[Game, Floats] | None = attrs.field(
        default=None, init=False, repr=False, eq=False
    )

    @rlkernel.hookimpl
    def on_start(self, run: rlkernel.Run) -> None:
        if game := getattr(run.config.env and run.config.env.instance, "rules", None):
            self.goal_weights(game)

    def goal_weights(self, game: Game) -> Floats:
        if self._resolved is None or self._resolved[0] is not game:
            chosen = {game.goal(name).statistic: weight for name, weight in self.weights.items()}
            if self.preset:
                preset = notation.resolve_name("preset", self.preset, game.presets)
                chosen = {**game.presets[preset], **chosen}
            weights = [chosen.get(goal.statistic, goal.weight) for goal in game.goals]
            self._resolved = game, np.array(weights, float)
        return self._resolved[1]

    @rlkernel.hookimpl
    def compute_reward(self, batch: LevelBatch) -> Floats:
        before, after = batch.previous_stats, batch.stats
        gains = before.gaps - after.gaps
        for row, goal in enumerate(after.game.goals):
            if goal.growing and not self.capped:
                low, high = after.bounds[:, row]
                old, new = (
                    np.minimum(np.maximum(s.table[row], low), high) for s in (before, after)
                )
                gains[row] += new - old
        reward: Floats = np.dot(self.goal_weights(after.game), gains.astype(np.float64))
        if self.log_gaps:
            weights = self.goal_weights(after.game)[:, None]
            logs = np.log1p(weights * before.gaps) - np.log1p(weights * after.gaps)
            reward += logs.sum(0) - (weights * (before.gaps - after.gaps)).sum(0)
        if self.playable_bonus:
            reward += self.playable_bonus * (after["playable"] - before["playable"])
        if self.goal_bonus:
            reward += self.goal_bonus * (batch.ended & after.meets_every_goal)
        if self.edit_cost:
            reward -= self.edit_cost * batch.changed
        return reward - self.step_cost
