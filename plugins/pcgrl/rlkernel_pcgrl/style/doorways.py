"""Doorways: the chokepoints in which a gate of one tile guards a part of a top-down level."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rlkernel_pcgrl.arrays import Flags, Ints, Levels, compiled
from rlkernel_pcgrl.rules import items
from rlkernel_pcgrl.rules.game import Game

_LEAST_ROOM = 8
"""The cells that must lie behind a chokepoint, for a gate there to guard something."""
APART = 4
"""Doorways that are nearer each other than this count as one."""
_WIDTHS = 2, 3, 4
"""Those of the passages that may be narrowed."""
_TRIES = 300


def find(game: Game, terrains: Levels) -> tuple[Flags, Flags]:
    """Return ``(B, height, width)`` masks of the cells off the main region, and of its doorways."""
    islands, cut_off = game.grid(terrains).connectivity(game.legend.passable)
    return islands != 0, (cut_off >= _LEAST_ROOM) & (islands == 0)


@compiled
def count_apart(cells: Flags, most: int) -> int:
    """Count, up to ``most``, the cells of a mask that can be taken ``APART`` from each other."""
    left, count = cells.copy(), 0
    for y, x in np.ndindex(left.shape):
        if left[y, x] and count < most:
            left[y : y + APART, max(0, x + 1 - APART) : x + APART] = False
            count += 1
    return count


def wide_doors(game: Game, levels: Sequence[Levels]) -> list[int]:
    """Return the doors of a top-down game that span several cells in these levels."""
    return [
        door
        for door in (() if game.movement.gravity else game.legend.locks)
        if any(items.neighbours(level == door)[level == door].any() for level in levels)
    ]


def narrowed(game: Game, terrain: Levels, wanted: int) -> Levels:
    """Wall up the narrowest passages but for one cell, until there are ``wanted`` doorways."""

    def survey(each: Levels) -> tuple[int, int]:
        strays, doorways = find(game, each[None])
        return int(strays.sum()), count_apart(doorways[0], wanted)

    strays, count = survey(terrain)
    for rows, columns in itertools.islice(_passages(game, terrain), _TRIES):
        if count >= wanted:
            break
        trial, gap = terrain.copy(), len(rows) // 2
        trial[np.delete(rows, gap), np.delete(columns, gap)] = game.legend.wall
        strays_then, count_then = survey(trial)
        if strays_then <= strays and count_then > count:
            terrain, count = trial, count_then
    return terrain


def _passages(game: Game, terrain: Levels) -> Iterator[tuple[Ints, Ints]]:
    """Yield the rows and columns of each straight cut across open ground, shortest first."""
    is_open = np.pad(np.isin(terrain, game.legend.passable), 1)
    for width, across in itertools.product(_WIDTHS, (True, False)):
        lines, shape = is_open if across else is_open.T, np.pad(np.ones(width, bool), 1)
        if lines.shape[1] >= len(shape):
            found = (sliding_window_view(lines, len(shape), axis=1) == shape).all(2)
            for line, first in np.argwhere(found):
                fixed, running = np.full(width, line - 1), first + np.arange(width)
                yield (fixed, running) if across else (running, fixed)
