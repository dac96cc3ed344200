"""Telling a game's items, which are placed one by one, from its terrain."""

from collections.abc import Collection, Sequence

import numpy as np

from rlkernel_pcgrl.arrays import Flags, Ints, Levels
from rlkernel_pcgrl.rules.statistics import Route, Statistic
from rlkernel_pcgrl.rules.tiles import Legend

_CLUSTERED = 0.9
"""A tile is terrain if this share of its cells in the examples lie beside another like it."""


def find(
    legend: Legend, statistics: Sequence[Statistic], examples: Sequence[Levels]
) -> tuple[int, ...]:
    """Return the tiles that are items: waypoints, keys and doors, and others that a goal names.

    Those others are terrain if they can be climbed or hung from, or form patches in the examples.
    """
    named = {t for each in statistics for names in each.landmarks() for t in legend.indices(names)}
    stops = [names for each in statistics if isinstance(each, Route) for names in each.waypoints]
    certain = {
        *legend.locks,
        *legend.locks.values(),
        *(t for n in stops for t in legend.indices(n)),
    }

    def is_item(index: int) -> bool:
        tile = legend.tiles[index]
        if index in {legend.floor, legend.wall}:
            return False
        if tile.item is not None or index in certain:
            return tile.item is not False
        is_fixture = tile.climbable or tile.hangable or _forms_patches(index, examples)
        return index in named and not is_fixture

    return tuple(filter(is_item, range(len(legend))))


def _forms_patches(tile: int, examples: Sequence[Levels]) -> bool:
    touching = [neighbours(level == tile)[level == tile] > 0 for level in examples]
    cells = np.concatenate([np.zeros(0, bool), *touching])
    return bool(len(cells) and cells.mean() >= _CLUSTERED)


def neighbours(cells: Flags) -> Ints:
    """Count, for each cell of a ``(..., height, width)`` mask, the four beside it that are set."""
    wide = np.pad(cells, [(0, 0)] * (cells.ndim - 2) + [(1, 1)] * 2).astype(np.int8)
    return wide[..., :-2, 1:-1] + wide[..., 2:, 1:-1] + wide[..., 1:-1, :-2] + wide[..., 1:-1, 2:]


def terrain_under(level: Levels, legend: Legend, items: Collection[int]) -> Levels:
    """Replace each item with the commonest plain ground beside it, or else with the floor."""
    grounds = np.array([tile for tile in legend.grounds if tile not in items], np.int8)
    commonest = np.argmax([neighbours(level == tile) for tile in grounds], axis=0)
    return np.where(np.isin(level, list(items)), grounds[commonest], level)
