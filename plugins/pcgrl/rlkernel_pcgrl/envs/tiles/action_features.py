"""The observation ``action_features``: a row of inputs for each action of narrow or turtle.

An agent at a cursor must weigh an edit here against a better one elsewhere. So every edit of a
level is tried once, and an action that writes nothing is described by the best edit that it leads
to: for a turtle's move, the best in that direction, and for narrow's "keep", the best anywhere.
"""

from typing import NamedTuple

import numpy as np

from rlkernel_pcgrl.arrays import Flags, Floats, Ints, Levels
from rlkernel_pcgrl.envs.tiles import edits, features
from rlkernel_pcgrl.envs.tiles.options import TileOptions
from rlkernel_pcgrl.envs.tiles.representations import Turtle, representation
from rlkernel_pcgrl.rules.game import Stats

_NO_EDIT = np.float32(-1e3)
"""The worth of writing what a cell holds, or of writing on a pin."""
_WIN_WORTH = 3
_REPEAT_COST, _MOVE_COST = np.float32(1e-2), np.float32(1e-4)
"""They break ties in worth: against undoing an earlier edit, and then towards the nearer cell."""


class Survey(NamedTuple):
    """What is known of ``B`` levels, wherever their cursors are."""

    cells: Floats
    """``(B, cells, channels)``"""
    level: Floats
    """``(B, n)``"""
    outcomes: Floats
    """``(B, cells, tiles, k)``: the look-ahead features of each edit."""
    worth: Floats
    """``(B, cells, tiles)``: a rank of the edits, by their outcomes."""
    best: Floats
    """``(B, cells)``: the worth of each cell's best edit."""


def survey(
    task: TileOptions, levels: Levels, stats: Stats, heatmap: Ints, pinned: Flags | None
) -> Survey:
    game, (cells, level) = task.rules, features.parts(task, levels, stats)
    every = edits.all_edits(game, levels)
    tried = features.look_ahead(levels, stats, *every)
    outcomes = np.zeros((*cells.shape[:2], len(game.tiles), tried.shape[1]), np.float32)
    worth = np.full(outcomes.shape[:3], _NO_EDIT)
    gain, _, wins, *outlook = tried.T
    outcomes[every], worth[every] = tried, gain + _WIN_WORTH * wins + sum(outlook)
    alike = [game.legend.indices(tile.like or tile.name)[0] for tile in game.tiles]
    outcomes, worth = outcomes[:, :, alike], worth[:, :, alike] - _REPEAT_COST * heatmap[..., None]
    if pinned is not None:
        worth[pinned] = _NO_EDIT
    cells = np.dstack([cells, np.minimum(heatmap, 3, dtype=np.float32)])
    return Survey(cells, level, outcomes, worth, worth.max(2))


def groups(task: TileOptions) -> tuple[int, int]:
    """Return how many actions write nothing, and how many write a tile."""
    (actions,), tiles = representation(task).factors, len(task.rules.tiles)
    return actions - tiles, tiles


def level_inputs(task: TileOptions, levels: Levels, stats: Stats) -> int:
    """Return how many of ``view``'s inputs are the level's, given any levels."""
    return 2 + len(features.parts(task, levels, stats)[1][0])


def view(task: TileOptions, known: Survey, cursor: Ints, time_left: Floats) -> Floats:
    """Return ``(B, n)``: each action's inputs, and then the level's, of which the last is unset."""
    rows, (_, kinds) = np.arange(len(cursor))[:, None], groups(task)
    find = _ways if task.representation == "turtle" else _elsewhere
    targets, distances = find(task, known.best, cursor)
    here = cursor[:, None].repeat(kinds, 1)
    cells = np.hstack([targets, here])
    tiles = np.hstack([known.worth[rows, targets].argmax(2), np.indices(here.shape)[1]])
    worth, top = known.worth[rows, cells, tiles], known.best.max(1, keepdims=True)
    is_void = np.hstack([distances == 0, worth[:, -kinds:] <= _NO_EDIT])
    regret = (top - worth).clip(0, 4)
    summary = [is_void, np.sqrt(regret), regret < _REPEAT_COST / 2]
    summary.append(np.log1p(np.hstack([distances, 0 * here])))
    actions = [
        np.stack(summary, 2, dtype=np.float32),
        np.eye(kinds, dtype=np.float32)[tiles],
        known.outcomes[rows, cells, tiles],
        known.cells[rows, cells],
    ]
    parts = [np.dstack(actions).reshape(len(rows), -1), top.clip(-4, 8), time_left[:, None]]
    return np.hstack([*parts, known.level], dtype=np.float32)


def _elsewhere(_task: TileOptions, best: Floats, cursor: Ints) -> tuple[Ints, Ints]:
    """Like ``_ways``, for narrow's one way on."""
    return best.argmax(1)[:, None], np.ones((len(cursor), 1), np.int64)


def _ways(task: TileOptions, best: Floats, cursor: Ints) -> tuple[Ints, Ints]:
    """Return ``(B, 4)`` each: the best cell that a move nears, and its distance.

    The distance is 0 for a move that nears no cell.
    """
    down, across = Turtle(task).offsets(cursor)
    distances = (abs(down)[:, :, None] + abs(across)[:, None]).reshape(len(cursor), -1)
    ranks = (best - _MOVE_COST * distances).reshape(-1, *task.shape)
    sides = across[:, None] < 0, across[:, None] > 0, down[..., None] < 0, down[..., None] > 0
    masked = (np.where(side, ranks, -np.inf).reshape(len(cursor), -1) for side in sides)
    targets = np.stack([each.argmax(1) for each in masked], 1)
    is_move = np.stack([side.any((1, 2)) for side in sides], 1)
    return targets, np.take_along_axis(distances, targets, 1) * is_move
