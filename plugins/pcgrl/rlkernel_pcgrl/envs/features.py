"""The policy's inputs, derived from what a game declares. Their number does not depend on size.

Distances to the landmarks matter most: with them, "put the key far from the player and the door"
is a sum of two inputs of one cell.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rlkernel_pcgrl.arrays import Floats, Ints, Levels
from rlkernel_pcgrl.envs import counts, edits, routes
from rlkernel_pcgrl.envs.episodes import Episodes
from rlkernel_pcgrl.envs.representations import Turtle
from rlkernel_pcgrl.envs.task import Task
from rlkernel_pcgrl.games.statistics import UNBOUNDED
from rlkernel_pcgrl.games.stats import Stats

_MOVES = np.float32(1 / 12)  # Distances are scaled alike at every size, as goals are in moves.


def observe(episodes: Episodes) -> Floats:
    """``(B, features)``: every cell's inputs (wide) or the cursor's view, then the level's."""
    task = episodes.task
    cells, level = _inputs(episodes)
    left = 1 - episodes.changes[:, None].astype(np.float32) / task.max_changes
    view = (_every_cell if task.representation == "wide" else _view)(episodes, cells)
    return np.concatenate([*view, level, left], axis=1, dtype=np.float32)


def layout(task: Task) -> dict[str, Any]:
    """The sizes of the parts of a wide observation."""
    sample = Episodes.begin(task, 1, np.random.default_rng(0))
    cells, level = _inputs(sample)
    return {
        "cells": task.room,
        "channels": cells.shape[2],
        "level_inputs": level.shape[1] + 1,
        "tiles": len(task.rules.tiles),
        "outcomes": _of_every_edit(task, sample.levels, sample.stats).shape[1],
    }


def _inputs(episodes: Episodes) -> tuple[Floats, Floats]:
    """``(B, cells, channels)`` and ``(B, n)``, recomputed only for the levels that have changed."""
    (stale,) = episodes.stale.nonzero()
    if episodes.inputs is None or episodes.task.representation == "wide":
        episodes.inputs = _compute(episodes.task, episodes.levels, episodes.stats)
    elif len(stale):
        fresh = _compute(episodes.task, episodes.levels[stale], episodes.stats.take(stale))
        episodes.inputs[0][stale], episodes.inputs[1][stale] = fresh
    episodes.stale[:] = False
    return episodes.inputs


def _compute(task: Task, levels: Levels, stats: Stats) -> tuple[Floats, Floats]:
    game, grid = stats.game, stats.game.grid(levels)
    passable = game.legend.passable
    island, cuts, neighbours, touched, mainland = np.moveaxis(grid.topology(passable), -1, 0)
    is_open = grid.holds(passable)
    # The tile comes first: the wide policy reads it to rule out edits that change nothing.
    planes: list[ArrayLike] = [levels == tile for tile in range(len(game.tiles))]
    planes += [island > 0, island == 1, cuts, neighbours * 0.25, mainland]
    planes += [touched == 0, touched > 1, touched > 2]
    # Of no use to the games' own goals; they let a user's reward ask for symmetry.
    planes += [is_open[:, :, ::-1], is_open[:, ::-1]]
    whole = _standing(stats)
    for landmark in game.landmarks:
        moves = grid.distances(grid.holds(landmark), passable)
        planes += [
            np.minimum(np.maximum(moves, 0), 48, dtype=np.float32) * _MOVES,
            (moves >= 0) & (moves <= 3),
        ]
        whole.append(np.minimum(moves.max((1, 2)), 48) * _MOVES)
    planes += game.planes(grid)
    for statistic in game.routes if task.goal_inputs else ():
        of_cells, of_level = routes.inputs(statistic, grid, stats)
        planes += of_cells
        whole += of_level
    planes += list(_of_every_edit(task, levels, stats).reshape(-1, *levels.shape))
    stacked = np.array(planes, np.float32).reshape(len(planes), len(levels), -1)
    level = np.array(whole, np.float32)
    return np.ascontiguousarray(stacked.transpose(1, 2, 0)), np.ascontiguousarray(level.T)


def _standing(stats: Stats) -> list[ArrayLike]:
    """How each statistic stands to its range."""
    values, (low, high) = stats.table[: len(stats)], stats.bounds
    return [
        *(values < low),
        *(values > high),
        *(values == low),
        *((values == high) & (high < UNBOUNDED)),
        *(np.log1p(np.minimum(stats.gaps, 48), dtype=np.float32) / 2),
        *(np.clip(values, 0, 36) * _MOVES),
        stats.playable,
    ]


def _of_every_edit(task: Task, levels: Levels, stats: Stats) -> Floats:
    """``(tiles, n, B, cells)``. These come last: the wide policy adds them to each edit's logit."""
    kinds, shape = len(task.rules.tiles), (len(levels), task.cells)
    outcomes: list[Floats] = [np.zeros((kinds, 0, *shape), np.float32)]
    if task.goal_inputs:
        outcomes.append(counts.outcomes(levels, stats))
    if task.look_ahead and task.representation == "wide":
        parents, cells, tiles = edits.all_edits(task.rules, levels)
        tried = _outcomes(levels, stats, parents, cells, tiles)
        outcomes.append(np.zeros((kinds, tried.shape[1], *shape), np.float32))
        outcomes[-1][tiles, :, parents, cells] = tried
    return np.concatenate(outcomes, axis=1)


def _outcomes(levels: Levels, before: Stats, parents: Ints, cells: Ints, tiles: Ints) -> Floats:
    """``(edits, n)``: each edit's gain in score, and what the level would then be like."""
    edited, after = edits.try_edits(levels, before, parents, cells, tiles)
    gain = after.score(edits.PLAYABLE_BONUS) - before.score(edits.PLAYABLE_BONUS)[parents]
    outlook = before.game.outlook(before.game.grid(edited))
    scaled = np.sign(gain) * np.log1p(abs(gain)) / 2
    return np.array([scaled, after.playable, after.wins, *outlook], np.float32).T


def _every_cell(episodes: Episodes, cells: Floats) -> list[Floats]:
    """What wide sees. A pinned cell, like the padding, seems to hold every tile at once, so that
    the policy rules out all edits there as ones that change nothing."""
    task, tiles = episodes.task, len(episodes.task.rules.tiles)
    padding = np.zeros((len(cells), task.room - task.cells, cells.shape[2]), np.float32)
    padding[..., :tiles] = 1
    if episodes.pinned is not None:
        cells[:, episodes.pinned, :tiles] = 1
    return [part.reshape(len(cells), -1) for part in (cells, padding)]


def _view(episodes: Episodes, cells: Floats) -> list[Floats]:
    """What narrow and turtle see from the cursor. Turtle also sees the cells that it can go to."""
    task, rows = episodes.task, np.arange(len(episodes))
    view = [cells[rows, episodes.cursor]]
    if task.representation == "turtle":
        for move in range(4):
            there = Turtle(task).moved(episodes.cursor, move)
            view.append(cells[rows, there] * (there != episodes.cursor)[:, None])
    if task.look_ahead:
        parents, at, tiles = edits.edits_at(task.rules, episodes.levels, episodes.cursor)
        tried = _outcomes(episodes.levels, episodes.stats, parents, at, tiles)
        outcomes = np.zeros((len(rows), len(task.rules.tiles), tried.shape[1]), np.float32)
        outcomes[parents, tiles] = tried
        view.append(outcomes.reshape(len(rows), -1))
    return view
