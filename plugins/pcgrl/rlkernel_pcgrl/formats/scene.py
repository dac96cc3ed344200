"""A level as an engine holds it: terrain in every cell, and items above."""

from typing import NamedTuple

import numpy as np

from rlkernel_pcgrl.arrays import Ints, Levels
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.tiles import FREE, Legend


class Scene(NamedTuple):
    terrain: Levels
    """``(height, width)``."""
    items: Ints
    """``(n, 3)``: the row, column and tile of each. Of two in one cell, the lower comes first."""


def overlaps(legend: Legend) -> dict[int, tuple[int, int]]:
    """Return the lower and upper part of each tile that is named as ``crate-on-target`` is."""
    parts = {both: name.partition("-on-")[::-2] for both, name in enumerate(legend.names)}
    return {
        both: (legend.index(lower), legend.index(upper))
        for both, (lower, upper) in parts.items()
        if {lower, upper} <= set(legend.names)
    }


def split(game: Game, level: Levels) -> Scene:
    lower, upper = level.copy(), np.full_like(level, FREE)
    for both, (under, above) in overlaps(game.legend).items():
        if above in game.items:
            lower[level == both], upper[level == both] = under, above
    items = []
    for tiles in (lower, upper):
        is_item = np.isin(tiles, game.items)
        items.append(np.column_stack([*np.nonzero(is_item), tiles[is_item]]))
    return Scene(game.terrain_under(lower), np.concatenate(items))
