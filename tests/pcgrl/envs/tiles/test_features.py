"""The policy's inputs, against their definitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlkernel_pcgrl import Grid, LevelVectorEnv
from rlkernel_pcgrl.envs.tiles import cell_features
from rlkernel_pcgrl.grid import sweeps


def assert_survey_equals_search(levels):
    grid, landmarks = Grid(levels, 4), [(2,), (2, 3), (1,)]
    assert sweeps.suits(grid.levels)
    found = np.concatenate([part for _, part in grid.survey((0, 2), landmarks)])
    assert np.array_equal(found[..., :5], grid.topology((0, 2)))
    for index, tiles in enumerate(landmarks):
        assert np.array_equal(found[..., 5 + index], grid.distances(grid.holds(tiles), (0, 2)))


@given(st.integers(0, 2**32), st.integers(16, 130), st.integers(1, 14), st.integers(1, 14))
def test_sweeps_equal_searches(seed, count, height, width):
    rng = np.random.default_rng(seed)
    levels = rng.random((count, height, width)) < np.linspace(0, 1, count)[:, None, None]
    items = rng.choice([0, 2, 3], levels.shape, p=[0.96, 0.02, 0.02])
    assert_survey_equals_search(np.where(items, items, levels))


@pytest.mark.parametrize("shape", [(14, 14), (3, 49), (61, 3)])
def test_sweeps_follow_a_winding_corridor(shape):
    level = np.zeros(shape, int)
    level[:, 1::2] = 1
    level[-1, 1::4] = level[0, 3::4] = 0
    level[0, 0] = 2
    flips = [level, level[::-1], level[:, ::-1], level[::-1, ::-1]]
    assert_survey_equals_search(np.array(flips * 4))


def plain_cell_features(game, levels):
    grid, passable = game.grid(levels), game.legend.passable
    island, cuts, neighbours, touched, touches_largest = np.moveaxis(grid.topology(passable), -1, 0)
    planes = [levels == tile for tile in range(len(game.tiles))]
    planes += [island > 0, island == 1, cuts, neighbours / 4, touches_largest]
    planes += [touched == 0, touched > 1, touched > 2]
    planes += [np.flip(np.isin(levels, passable), axis) for axis in (2, 1)]
    farthest = []
    for landmark in game.landmarks:
        moves = grid.distances(grid.holds(landmark), passable)
        far = moves.clip(max=48) + 24 * np.log1p(np.log(moves.clip(48) / 48))
        planes += [far.clip(0) / 12, (moves >= 0) & (moves <= 3)]
        farthest.append(far.max((1, 2)) / 12)
    planes += game.planes(grid)
    return np.stack(planes, -1).reshape(len(levels), -1), np.reshape(farthest, (-1, len(levels)))


@pytest.mark.parametrize(("count", "width"), [(3, 9), (70, 9), (20, 90)])
@pytest.mark.parametrize("game", ["binary", "zelda", "sokoban"])
def test_the_cells_features_equal_their_definitions(game, count, width):
    env = LevelVectorEnv(count, game=game, width=width)
    seen, rules, levels = env.reset(seed=0)[0], env.task.rules, env.groups[0][1].levels
    cells, farthest = plain_cell_features(rules, levels)
    assert np.allclose(seen[:, : cells.shape[1]], cells)
    written = cell_features.write(
        rules, rules.grid(levels), False, seen, cell_features.count(rules)
    )
    assert np.allclose(written, farthest)
