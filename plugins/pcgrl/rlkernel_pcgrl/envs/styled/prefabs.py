"""Stamping prefabs into start maps, before the terrain round them is sampled."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rlkernel_pcgrl.arrays import Flags, Ints, Levels
from rlkernel_pcgrl.rules import items
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.prefab import Prefab
from rlkernel_pcgrl.rules.statistics import UNBOUNDED
from rlkernel_pcgrl.rules.tiles import FREE

_APPROACH = 4
"""The cells that are left free outside each opening, if there is space, for a way to reach it."""


def stamped(
    game: Game, maps: Levels, pinned: Flags, bounds: Ints, rng: np.random.Generator
) -> tuple[Levels, Flags]:
    """Return maps and their pins, with the prefabs that their ``(2, goals, B)`` bounds ask for."""
    maps, pinned = maps.copy(), pinned.copy()
    for row, goal in enumerate(game.goals):
        if not isinstance(goal.of, Prefab):
            continue
        (low, high), variants = bounds[:, row], goal.of.variants(game.legend)
        wanted = rng.integers(low, np.where(high < UNBOUNDED, high, low), endpoint=True)
        lacking = wanted - goal.of.copies(game.legend, maps)
        for level, pins, count in zip(maps, pinned, lacking, strict=True):
            for _ in range(count):
                shuffled = (variants[each] for each in rng.permutation(len(variants)))
                if not any(_stamp(game, level, pins, each, rng) for each in shuffled):
                    break
    return maps, pinned


def _stamp(
    game: Game, level: Levels, pins: Flags, drawing: Levels, rng: np.random.Generator
) -> bool:
    """Draw and pin a prefab at a random place that is clear of pins. Return whether it fitted."""
    for approach in (_APPROACH, 0):
        space = _footprint(game, drawing, approach)
        taken = np.pad(pins, approach, constant_values=True)
        if np.greater(space.shape, taken.shape).any():
            return False
        places = np.argwhere(~(sliding_window_view(taken, space.shape) & space).any((2, 3)))
        if len(places):
            (y, x), (rows, columns) = rng.choice(places), np.nonzero(drawing != FREE)
            level[y + rows, x + columns] = drawing[rows, columns]
            pins[y + rows, x + columns] = True
            return True
    return False


def _footprint(game: Game, drawing: Levels, approach: int) -> Flags:
    """Return the drawn cells and those near its openings, with a margin of ``approach``."""
    padded = np.pad(drawing, approach, constant_values=FREE)
    near = np.isin(padded, game.legend.passable)
    for _ in range(approach):
        near |= (items.neighbours(near) > 0) & (padded == FREE)
    footprint: Flags = near | (padded != FREE)
    return footprint
