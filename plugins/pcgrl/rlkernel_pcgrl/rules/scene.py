"""A level as an engine holds it: terrain in every cell, and items above."""

from typing import NamedTuple

import numpy as np

from rlkernel_pcgrl.arrays import Ints, Levels
from rlkernel_pcgrl.grid.doors import DoorGraph, Locks
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.tiles import FREE, Legend


class Scene(NamedTuple):
    terrain: Levels
    """``(height, width)``."""
    items: Ints
    """``(n, 3)``: the row, column and tile of each. Of two in one cell, the lower comes first."""
    sizes: Ints
    """``(n, 2)``: each item's width and height in cells. Only a door has several."""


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
    items, sizes, spans = [], [], _spans(game.legend, level)
    for tiles in (lower, upper):
        is_item = np.isin(tiles, game.items) & spans.all(2)
        items.append(np.column_stack([*np.nonzero(is_item), tiles[is_item]]))
        sizes.append(spans[is_item])
    return Scene(game.terrain_under(lower), np.concatenate(items), np.concatenate(sizes))


def _spans(legend: Legend, level: Levels) -> Ints:
    """Return the ``(height, width, 2)`` size of what has its top left corner in each cell.

    A door that fills a rectangle is one thing, so its other cells have none.
    """
    spans = np.ones((*level.shape, 2), int)
    if not np.isin(level, list(legend.locks)).any():
        return spans
    doors = DoorGraph(level, Locks(legend.locks), list(legend.locks)).nodes
    for door in np.flatnonzero(np.bincount(doors[doors >= 0]) > 1):
        y, x = np.divmod(np.flatnonzero(doors == door), level.shape[1])
        if (width := np.ptp(x) + 1) * (height := np.ptp(y) + 1) == len(x):
            spans[y, x] = 0
            spans[y[0], x[0]] = width, height
    return spans
