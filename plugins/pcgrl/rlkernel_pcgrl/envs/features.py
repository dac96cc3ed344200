"""The ``features`` observation, derived from a game's goals. It works at any level size.

Distances to the landmarks matter most: with them, "put the key far from the player and the door"
is a sum of two inputs of one cell.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rlkernel_pcgrl.arrays import Floats, Ints, Levels
from rlkernel_pcgrl.envs import count_features, edits, route_features
from rlkernel_pcgrl.envs.episodes import Episodes
from rlkernel_pcgrl.envs.representations import Turtle
from rlkernel_pcgrl.envs.scaling import DISTANCE_KNEE, PER_MOVE, STATISTIC_KNEE, compress
from rlkernel_pcgrl.envs.spec import TaskSpec
from rlkernel_pcgrl.rules.game import Stats
from rlkernel_pcgrl.rules.statistics import UNBOUNDED


def observe(episodes: Episodes) -> Floats:
    """Return ``(B, features)``: every cell's (wide) or the cursor's, then the level's."""
    task = episodes.task
    cells, level = _inputs(episodes)
    left = 1 - episodes.changes[:, None].astype(np.float32) / task.max_changes
    view = (_wide_view if task.representation == "wide" else _cursor_view)(episodes, cells)
    return np.concatenate([*view, level, left], axis=1, dtype=np.float32)


def layout(task: TaskSpec) -> dict[str, Any]:
    """Return the sizes of the parts of a wide observation."""
    sample = Episodes.start(task, 1, np.random.default_rng(0))
    cells, level = _inputs(sample)
    return {
        "cells": task.max_cells,
        "channels": cells.shape[2],
        "level_inputs": level.shape[1] + 1,
        "tiles": len(task.rules.tiles),
        "outcomes": _edit_features(task, sample.levels, sample.stats).shape[1],
    }


def _inputs(episodes: Episodes) -> tuple[Floats, Floats]:
    """Return cell ``(B, cells, channels)`` and level ``(B, n)`` features, cached until an edit."""
    (stale,) = episodes.stale.nonzero()
    if episodes.inputs is None or episodes.task.representation == "wide":
        episodes.inputs = _compute(episodes.task, episodes.levels, episodes.stats)
    elif len(stale):
        fresh = _compute(episodes.task, episodes.levels[stale], episodes.stats.take(stale))
        episodes.inputs[0][stale], episodes.inputs[1][stale] = fresh
    episodes.stale[:] = False
    return episodes.inputs


def _compute(task: TaskSpec, levels: Levels, stats: Stats) -> tuple[Floats, Floats]:
    game, grid = stats.game, stats.game.grid(levels)
    passable = game.legend.passable
    island, cuts, neighbours, touched, touches_largest = np.moveaxis(grid.topology(passable), -1, 0)
    is_open = grid.holds(passable)
    # The tile comes first: the wide policy reads it to rule out edits that change nothing.
    planes: list[ArrayLike] = [levels == tile for tile in range(len(game.tiles))]
    planes += [island > 0, island == 1, cuts, neighbours * 0.25, touches_largest]
    planes += [touched == 0, touched > 1, touched > 2]
    # Of no use to the games' own goals; they let a user's reward ask for symmetry.
    planes += [is_open[:, :, ::-1], is_open[:, ::-1]]
    level_features = _goal_features(stats, task.input_version)
    for landmark in game.landmarks:
        moves = grid.distances(grid.holds(landmark), passable)
        far = compress(np.maximum(moves, 0), DISTANCE_KNEE, task.input_version) * PER_MOVE
        planes += [far, (moves >= 0) & (moves <= 3)]
        level_features.append(np.where(moves.max((1, 2)) < 0, -PER_MOVE, far.max((1, 2))))
    planes += game.planes(grid)
    for statistic in game.routes if task.goal_inputs else ():
        of_cells, of_level = route_features.inputs(statistic, grid, stats, task.input_version)
        planes += of_cells
        level_features += of_level
    planes += list(_edit_features(task, levels, stats).reshape(-1, *levels.shape))
    stacked = np.array(planes, np.float32).reshape(len(planes), len(levels), -1)
    level = np.array(level_features, np.float32)
    return np.ascontiguousarray(stacked.transpose(1, 2, 0)), np.ascontiguousarray(level.T)


def _goal_features(stats: Stats, version: int | None) -> list[ArrayLike]:
    """Return features that compare each statistic with its goal's range."""
    values, (low, high) = stats.table[: len(stats)], stats.bounds
    return [
        *(values < low),
        *(values > high),
        *(values == low),
        *((values == high) & (high < UNBOUNDED)),
        *(np.log1p(compress(stats.gaps, DISTANCE_KNEE, version)) / 2),
        *(compress(np.maximum(values, 0), STATISTIC_KNEE, version) * PER_MOVE),
        stats.playable,
    ]


def _edit_features(task: TaskSpec, levels: Levels, stats: Stats) -> Floats:
    """Return ``(tiles, n, B, cells)`` features of each edit, which feed that edit's logit."""
    kinds, shape = len(task.rules.tiles), (len(levels), task.cells)
    outcomes: list[Floats] = [np.zeros((kinds, 0, *shape), np.float32)]
    if task.goal_inputs:
        outcomes.append(count_features.outcomes(levels, stats))
    if task.look_ahead and task.representation == "wide":
        parents, cells, tiles = edits.all_edits(task.rules, levels)
        tried = _look_ahead(levels, stats, parents, cells, tiles)
        outcomes.append(np.zeros((kinds, tried.shape[1], *shape), np.float32))
        outcomes[-1][tiles, :, parents, cells] = tried
    return np.concatenate(outcomes, axis=1)


def _look_ahead(levels: Levels, before: Stats, parents: Ints, cells: Ints, tiles: Ints) -> Floats:
    """Return ``(edits, n)`` features: each edit's gain in score, and its level's flags."""
    score, parts = before.score(edits.PLAYABLE_BONUS), []
    for chunk in edits.chunks(levels, len(parents)):
        edited, after = edits.try_edits(levels, before, parents[chunk], cells[chunk], tiles[chunk])
        gain = after.score(edits.PLAYABLE_BONUS) - score[parents[chunk]]
        outlook = before.game.outlook(before.game.grid(edited))
        scaled = np.sign(gain) * np.log1p(abs(gain)) / 2
        parts.append(np.array([scaled, after.playable, after.wins, *outlook], np.float32).T)
    return np.concatenate(parts)


def _wide_view(episodes: Episodes, cells: Floats) -> list[Floats]:
    """Flatten all cells' features. Pinned and padding cells hold every tile, which masks them."""
    task, tiles = episodes.task, len(episodes.task.rules.tiles)
    padding = np.zeros((len(cells), task.max_cells - task.cells, cells.shape[2]), np.float32)
    padding[..., :tiles] = 1
    if episodes.pinned is not None:
        cells[:, episodes.pinned, :tiles] = 1
    return [part.reshape(len(cells), -1) for part in (cells, padding)]


def _cursor_view(episodes: Episodes, cells: Floats) -> list[Floats]:
    """Return the features at the cursor, and for turtle at the four cells beside it."""
    task, rows = episodes.task, np.arange(len(episodes))
    view = [cells[rows, episodes.cursor]]
    if task.representation == "turtle":
        for move in range(4):
            there = Turtle(task).moved(episodes.cursor, move)
            view.append(cells[rows, there] * (there != episodes.cursor)[:, None])
    if task.look_ahead:
        parents, at, tiles = edits.edits_at(task.rules, episodes.levels, episodes.cursor)
        tried = _look_ahead(episodes.levels, episodes.stats, parents, at, tiles)
        outcomes = np.zeros((len(rows), len(task.rules.tiles), tried.shape[1]), np.float32)
        outcomes[parents, tiles] = tried
        view.append(outcomes.reshape(len(rows), -1))
    return view
