"""The wall that surrounds each level without being stored. A pit has none below it."""

import numpy as np

from rlkernel_pcgrl.arrays import Levels
from rlkernel_pcgrl.rules.game import Game


def add(game: Game, level: Levels) -> Levels:
    """Return a ``(height, width)`` level inside its wall."""
    below = 0 if game.movement.pit else 1
    return np.pad(level, [(1, below), (1, 1)], constant_values=game.legend.wall)


def encloses(game: Game, level: Levels) -> bool:
    """Whether a level's own edge is all wall, as that of a published Sokoban level is."""
    inside = _inside(game, level)
    return inside.size > 0 and np.array_equal(add(game, inside), level)


def remove(game: Game, level: Levels) -> Levels:
    """Undo ``add``, unless the wall has since been drawn on."""
    return _inside(game, level).copy() if encloses(game, level) else level


def _inside(game: Game, level: Levels) -> Levels:
    return level[1 : None if game.movement.pit else -1, 1:-1]
