"""The features that every game gives each cell: its tile, its connectivity and its distances.

They are most of an observation, so one kernel copies them from small tables into their places.
"""

import functools

import numpy as np

from rlkernel_pcgrl.arrays import Floats, Ints, Levels, compiled
from rlkernel_pcgrl.envs.tiles.scaling import DISTANCE_KNEE, PER_MOVE, compress
from rlkernel_pcgrl.grid import Grid
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.tiles import MAX_TILES

_CONNECTIVITY = 8
_SYMMETRY = 2
"""Whether a cell's mirror images are passable. No goal needs it, but a user's reward may."""


def count(game: Game) -> int:
    return len(game.tiles) + _CONNECTIVITY + _SYMMETRY + 2 * len(game.landmarks)


def write(game: Game, grid: Grid, clip: bool, out: Floats, channels: int) -> Floats:
    """Write the first ``count`` of each cell's ``channels``, from the start of each row of ``out``.

    Return ``(landmarks, B)`` features of the greatest distance from each landmark.
    """
    levels, passable = grid.levels, game.legend.passable
    tables = _tables(passable, levels[0].size, clip)
    farthest = np.empty((len(levels), len(game.landmarks)), np.float32)
    for rows, survey in grid.survey(passable, game.landmarks):
        _write(levels[rows], survey, *tables, len(game.tiles), channels, out[rows], farthest[rows])
    return farthest.T


@functools.cache
def _tables(passable: tuple[int, ...], cells: int, clip: bool) -> tuple[Floats, Floats, Floats]:
    """Return the features of each ``Grid.topology``, of each tile, and of each distance from -1."""
    island, cuts, neighbours, touched, touches_largest = np.indices((3, 2, 5, 5, 2))
    connectivity = [island > 0, island == 1, cuts, neighbours / 4, touches_largest]
    connectivity += [touched == 0, touched > 1, touched > 2]
    moves = np.arange(-1, cells)
    far = compress(moves.clip(0), DISTANCE_KNEE, clip) * PER_MOVE
    return (
        np.stack(connectivity, -1, dtype=np.float32).reshape(-1, _CONNECTIVITY),
        np.isin(np.arange(MAX_TILES), passable).astype(np.float32),
        np.stack([far, (moves >= 0) & (moves <= 3)], -1, dtype=np.float32),
    )


@compiled
def _write(
    levels: Levels,
    survey: Ints,
    connectivity: Floats,
    is_passable: Floats,
    distances: Floats,
    tiles: int,
    channels: int,
    out: Floats,
    farthest: Floats,
) -> None:
    batch, height, width = levels.shape
    index = np.uint64  # An unsigned index needs no test for counting from the end.
    for level in range(batch):
        features, own = out[level], levels[level].view(np.uint8)
        for at in range(height * width * channels):
            features[at] = 0
        for y in range(height):
            for x in range(width):
                # The tile comes first: the wide policy reads it to mask edits that change nothing.
                at = (y * width + x) * channels
                if own[y, x] < tiles:
                    features[index(at + own[y, x])] = 1
                kind = 2 * min(survey[level, y, x, 0], 2) + survey[level, y, x, 1]
                kind = 5 * (5 * kind + survey[level, y, x, 2]) + survey[level, y, x, 3]
                kind = 2 * kind + survey[level, y, x, 4]
                for each in range(_CONNECTIVITY):
                    features[index(at + tiles + each)] = connectivity[index(kind), each]
                at += tiles + _CONNECTIVITY
                features[index(at)] = is_passable[own[y, index(width - 1 - x)]]
                features[index(at + 1)] = is_passable[own[index(height - 1 - y), x]]
        for landmark in range(farthest.shape[1]):
            most, at = 0, tiles + _CONNECTIVITY + _SYMMETRY + 2 * landmark
            for y in range(height):
                for x in range(width):
                    row = survey[level, y, x, index(5 + landmark)] + 1
                    features[index(at)] = distances[index(row), 0]
                    features[index(at + 1)] = distances[index(row), 1]
                    most, at = max(most, row), at + channels
            farthest[level, landmark] = distances[most, 0] if most else -PER_MOVE
