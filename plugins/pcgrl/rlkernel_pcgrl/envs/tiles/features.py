"""The ``features`` observation, derived from a game's goals. It works at any level size.

Distances to the landmarks matter most: with them, "put the key far from the player and the door"
is a sum of two inputs of one cell.
"""

import numpy as np

from rlkernel_pcgrl.arrays import Flags, Floats, Ints, Levels
from rlkernel_pcgrl.envs.core.episodes import PLAYABLE_BONUS
from rlkernel_pcgrl.envs.tiles import (
    cell_features,
    count_features,
    edits,
    movement_features,
    route_features,
)
from rlkernel_pcgrl.envs.tiles.options import TileOptions
from rlkernel_pcgrl.envs.tiles.representations import Turtle
from rlkernel_pcgrl.envs.tiles.scaling import DISTANCE_KNEE, PER_MOVE, STATISTIC_KNEE, compress
from rlkernel_pcgrl.rules.game import Stats
from rlkernel_pcgrl.rules.statistics import UNBOUNDED


def wide_view(task: TileOptions, levels: Levels, stats: Stats, pinned: Flags | None) -> Floats:
    """Return ``(B, n)``: every cell's features, and then the level's.

    Pinned and padding cells hold every tile, which masks them.
    """
    tiles = len(task.rules.tiles)
    features, cells, _ = _compute(task, levels, stats, task.max_cells)
    if task.max_cells > task.cells:
        cells[:, task.cells :] = np.arange(cells.shape[2]) < tiles
    if pinned is not None:
        cells[:, : task.cells, :tiles][pinned] = 1
    return features


def cursor_view(
    task: TileOptions, levels: Levels, stats: Stats, cursor: Ints, cells: Floats, level: Floats
) -> Floats:
    """Return ``(B, n)``: the features at the cursor (for turtle, beside it too) and the level's."""
    rows = np.arange(len(levels))
    view = [cells[rows, cursor]]
    if task.representation == "turtle":
        for move in range(4):
            there = Turtle(task).moved(cursor, move)
            view.append(cells[rows, there] * (there != cursor)[:, None])
    if task.look_ahead:
        parents, at, tiles = edits.edits_at(task.rules, levels, cursor)
        tried = look_ahead(levels, stats, parents, at, tiles)
        outcomes = np.zeros((len(rows), len(task.rules.tiles), tried.shape[1]), np.float32)
        outcomes[parents, tiles] = tried
        view.append(outcomes.reshape(len(rows), -1))
    return np.concatenate([*view, level], axis=1)


def parts(task: TileOptions, levels: Levels, stats: Stats) -> tuple[Floats, Floats]:
    """Return the cells' ``(B, cells, channels)`` features, and the level's ``(B, n)``."""
    return _compute(task, levels, stats, task.cells)[1:]


def wide_sizes(task: TileOptions, levels: Levels, stats: Stats) -> dict[str, int]:
    """Return the sizes of the parts of ``wide_view``, given any levels."""
    (cells, level), tiles = parts(task, levels, stats), len(task.rules.tiles)
    return {
        "cells": task.max_cells,
        "channels": cells.shape[2],
        "level_inputs": level.shape[1],
        "tiles": tiles,
        "outcomes": len(_edit_features(task, levels, stats)) // tiles,
    }


def _compute(
    task: TileOptions, levels: Levels, stats: Stats, room: int
) -> tuple[Floats, Floats, Floats]:
    """Return all features, and views of their two parts: ``(B, room, channels)`` and ``(B, n)``.

    Cells past the level's own are left unset, as is the last feature, the share of edits left.
    """
    game, grid = stats.game, stats.game.grid(levels)
    planes, summaries = [*game.planes(grid), *movement_features.inputs(grid, stats)], []
    for statistic in game.routes if task.goal_inputs else ():
        of_cells, of_level = route_features.inputs(statistic, grid, stats, task.clip_inputs)
        planes += of_cells
        summaries += of_level
    planes += _edit_features(task, levels, stats)
    goals, common = _goal_features(stats, task.clip_inputs), cell_features.count(game)
    channels = common + len(planes)
    split, level_size = room * channels, len(goals) + len(game.landmarks) + len(summaries) + 1
    features = np.empty((len(levels), split + level_size), np.float32)
    cells, level = features[:, :split].reshape(-1, room, channels), features[:, split:]
    farthest = cell_features.write(game, grid, task.clip_inputs, features, channels)
    if planes:
        stacked = np.array(planes, np.float32).reshape(len(planes), len(levels), -1)
        cells[:, : task.cells, common:] = stacked.transpose(1, 2, 0)
    level[:, :-1] = np.concatenate([goals, farthest, *(each[None] for each in summaries)]).T
    return features, cells, level


def _goal_features(stats: Stats, clip: bool) -> Floats:
    """Return ``(n, B)`` features that compare each statistic with its goal's range."""
    values, (low, high) = stats.table[: len(stats)], stats.bounds
    parts = [
        values < low,
        values > high,
        values == low,
        (values == high) & (high < UNBOUNDED),
        np.log1p(compress(stats.gaps, DISTANCE_KNEE, clip)) / 2,
        compress(np.maximum(values, 0), STATISTIC_KNEE, clip) * PER_MOVE,
        stats.playable[None],
    ]
    return np.concatenate(parts, dtype=np.float32)


def _edit_features(task: TileOptions, levels: Levels, stats: Stats) -> list[Floats]:
    """Return planes that feed the logits of edits: the same number for each tile in turn."""
    outcomes: list[Floats] = []
    if task.goal_inputs:
        outcomes.append(count_features.outcomes(levels, stats))
    if task.look_ahead and task.representation == "wide":
        parents, cells, tiles = edits.all_edits(task.rules, levels)
        tried = look_ahead(levels, stats, parents, cells, tiles)
        shape = len(task.rules.tiles), tried.shape[1], len(levels), task.cells
        outcomes.append(np.zeros(shape, np.float32))
        outcomes[-1][tiles, :, parents, cells] = tried
    return list(np.concatenate(outcomes, axis=1).reshape(-1, *levels.shape)) if outcomes else []


def look_ahead(levels: Levels, before: Stats, parents: Ints, cells: Ints, tiles: Ints) -> Floats:
    """Return ``(edits, n)`` features: each edit's gain in score, and its level's flags."""
    score, parts = before.score(PLAYABLE_BONUS), []
    for chunk in edits.chunks(levels, len(parents)):
        edited = edits.apply_edits(levels, parents[chunk], cells[chunk], tiles[chunk])
        after = Stats(before.game, before.game.table(edited), before.bounds.take(parents[chunk], 2))
        gain = after.score(PLAYABLE_BONUS) - score[parents[chunk]]
        outlook = before.game.outlook(before.game.grid(edited))
        scaled = np.sign(gain) * np.log1p(abs(gain)) / 2
        parts.append(np.array([scaled, after.playable, after.wins, *outlook], np.float32).T)
    return np.concatenate(parts)
