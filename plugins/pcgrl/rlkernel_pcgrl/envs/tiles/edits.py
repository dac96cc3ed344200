"""Listing and scoring candidate edits, for look-ahead features and for search."""

import numpy as np

from rlkernel_pcgrl.arrays import Flags, Ints, Levels
from rlkernel_pcgrl.rules.game import Game, Stats
from rlkernel_pcgrl.timing import deadline

_CHUNK_CELLS = 1 << 24


def distinct_tiles(game: Game) -> Ints:
    """Return the tiles that the rules can tell apart."""
    return np.array([index for index, tile in enumerate(game.tiles) if tile.like is None])


def apply_edits(levels: Levels, parents: Ints, cells: Ints, tiles: Ints) -> Levels:
    """Copy each level ``parents[i]`` with ``tiles[i]`` in ``cells[i]``."""
    edited = levels.take(parents, 0)
    edited.put(cells + np.arange(0, edited.size, levels[0].size), tiles)
    return edited


def write_or_move(levels: Levels, cells: Ints, tiles: Ints, pinned: Flags | None) -> Levels:
    """Copy ``B`` levels with a tile in a cell of each. A level's only such tile moves there.

    It swaps with what was in the cell, so that a level with one player still has one.
    """
    flat = levels.reshape(len(levels), -1)
    holds = flat == tiles[:, None]
    movable = holds if pinned is None else holds & ~pinned
    rows, sources = np.nonzero(movable & (holds.sum(1, keepdims=True) == 1))
    edited = apply_edits(levels, np.arange(len(levels)), cells, tiles)
    edited.reshape(flat.shape)[rows, sources] = flat[rows, cells[rows]]
    return edited


def chunks(levels: Levels, count: int) -> list[slice]:
    """Split ``count`` edits into parts: copies for all edits of a large level take gigabytes."""
    size = _CHUNK_CELLS // levels[0].size
    return [slice(first, first + size) for first in range(0, max(count, 1), size)]


def measure_edits(levels: Levels, stats: Stats, parents: Ints, cells: Ints, tiles: Ints) -> Stats:
    """Return the statistics of ``apply_edits``, without holding all of the copies at once."""
    tables = []
    for chunk in chunks(levels, len(parents)):
        deadline.check()
        edited = apply_edits(levels, parents[chunk], cells[chunk], tiles[chunk])
        tables.append(stats.game.table(edited))
    return Stats(stats.game, np.concatenate(tables, axis=1), stats.bounds.take(parents, 2))


def all_edits(game: Game, levels: Levels, pinned: Flags | None = None) -> tuple[Ints, Ints, Ints]:
    """Return the parents, cells and tiles of every edit that changes one of ``levels``."""
    tiles = distinct_tiles(game)
    changes = levels.reshape(len(levels), -1, 1) != tiles
    if pinned is not None:
        changes[:, pinned] = False
    parents, cells, choices = np.nonzero(changes)
    return parents, cells, tiles[choices]


def edits_at(game: Game, levels: Levels, cursor: Ints) -> tuple[Ints, Ints, Ints]:
    """Like ``all_edits``, but only at each level's cursor."""
    tiles = distinct_tiles(game)
    present = levels.reshape(len(levels), -1)[np.arange(len(levels)), cursor]
    parents, choices = np.nonzero(present[:, None] != tiles)
    return parents, cursor[parents], tiles[choices]
