"""Attempts that begin with a map in the project's art, and move only its items.

A house or a coast is more than its collision shows, so terrain that was sampled from collision
alone could not be dressed. Here the art comes first, and the level is read from it.
"""

from typing import Self

import attrs
import numpy as np

from rlkernel_pcgrl.arrays import Flags, Ints, Levels
from rlkernel_pcgrl.dressing import Dresser
from rlkernel_pcgrl.envs.core.rollouts import Rollout
from rlkernel_pcgrl.envs.styled.blueprint import Blueprint
from rlkernel_pcgrl.rules.prefab import Prefab
from rlkernel_pcgrl.rules.reachability import Gates
from rlkernel_pcgrl.rules.room_statistics import RoomStatistic
from rlkernel_pcgrl.rules.tiles import FREE

_TRIAL_SIDE = 48
_MISFIT_FOR_GOALS = 0.03
"""Locks and rooms need edits of terrain, and those are worth a few seams."""


def suit(blueprint: Blueprint) -> bool:
    """Whether a game's art should come first, as it does if sampled terrain cannot be dressed."""
    game = blueprint.game
    if not game.project or game.movement.gravity:
        return False
    if any(isinstance(each, Prefab) for each in game.statistics):
        return False
    if len(blueprint.writable) == 1:  # Where nothing blocks, only the art tells maps apart.
        return True
    blank = np.full(np.minimum(game.size[::-1], _TRIAL_SIDE), FREE, np.int8)
    shapes_terrain = any(isinstance(each, Gates | RoomStatistic) for each in game.statistics)
    misfit = Dresser(game).misfit(blueprint.terrain.sample(blank, 0))
    return misfit > _MISFIT_FOR_GOALS * shapes_terrain


@attrs.frozen(eq=False)
class Draft:
    dresser: Dresser
    stacks: Ints
    level: Levels
    pinned: Flags

    @classmethod
    def of(cls, blueprint: Blueprint, sketch: Levels, rng: np.random.Generator) -> Self:
        game, dresser = blueprint.game, Dresser(blueprint.game)
        stacks = dresser.draft(sketch, rng, connected=blueprint.is_one_region)
        level = dresser.level(stacks, sketch)
        may_change = np.isin(level, [*game.items, *game.legend.grounds]) & (sketch == FREE)
        return cls(dresser, stacks, level, ~may_change)

    def finished(self, rollout: Rollout, rng: np.random.Generator) -> Rollout:
        """Return the rollout that furnished it, with its art and the statistics of that."""
        game, terrain = self.dresser.game, self.dresser.stock.tiles[self.stacks]
        # An episode has to guess the ground under an item that it takes away. The draft knows.
        has_item = np.isin(rollout.levels, game.items) | np.isin(terrain, game.items)
        levels = np.where(has_item, rollout.levels, terrain)
        stats = attrs.evolve(rollout.stats, table=game.table(levels))
        art = [self.dresser.finish(self.stacks, levels[0], rng)]
        return attrs.evolve(rollout, levels=levels, stats=stats, art=art)
