"""The inputs by which narrow and turtle steer, against their definitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rlkernel
from rlkernel_pcgrl.envs.tiles import action_features
from rlkernel_pcgrl.envs.tiles.representations import Turtle
from rlkernel_pcgrl.envs.tiles.task import TileTask
from rlkernel_pcgrl.rules.tiles import FREE

IS_VOID, IS_BEST, DISTANCE = 0, 2, 3


def task_of(representation="turtle", **options):
    return TileTask(representation=representation, observation="action_features", **options)


def by_action(episodes):
    sizes = episodes.task.layout.sizes
    rows = episodes.observe()[:, : -sizes["level_inputs"]]
    return rows.reshape(len(rows), sum(sizes["groups"]), sizes["channels"])


def distance(task, one, other):
    apart = abs(np.subtract(divmod(one, task.shape[1]), divmod(other, task.shape[1])))
    return (np.minimum(apart, task.shape - apart) if task.wrap else apart).sum()


@given(st.integers(0, 2**32), st.sampled_from([3, 5, 7]), st.sampled_from([3, 5]), st.booleans())
def test_a_move_is_described_by_the_best_cell_that_it_nears(seed, width, height, wrap):
    task, rng = task_of(width=width, height=height, wrap=wrap), np.random.default_rng(seed)
    best, cursor = rng.permutation(task.cells)[None], rng.integers(task.cells, size=1)
    targets, distances = action_features._ways(task, best, cursor)
    for move in range(4):
        there = Turtle(task).moved(cursor, move)[0]
        far = {cell: distance(task, cursor[0], cell) for cell in range(task.cells)}
        neared = [cell for cell in far if distance(task, there, cell) < far[cell]]
        if neared:
            wanted = max(neared, key=lambda cell: best[0, cell])
            assert (targets[0, move], distances[0, move]) == (wanted, far[wanted])
        else:
            assert distances[0, move] == 0


@pytest.mark.parametrize("representation", ["narrow", "turtle"])
@pytest.mark.parametrize("game", ["binary", "zelda", "sokoban"])
def test_exactly_the_actions_that_do_nothing_are_masked(game, representation):
    task = task_of(representation, game=game, width=4, height=3, cursor="scan")
    sketches = np.full((30, 3, 4), FREE)
    sketches[:, 0] = 0
    episodes = task.start(sketches, np.random.default_rng(0))
    masked, idle = by_action(episodes)[..., IS_VOID], action_features.groups(task)[0]
    for action in range(masked.shape[1]):
        copy = episodes.take(np.arange(30))
        changed = copy.step(np.full(30, action)).changed
        acts = copy.cursor != episodes.cursor if action < idle else changed
        assert masked[:, action].tolist() == (~acts).tolist()


def test_following_the_marked_moves_leads_to_an_edit_that_greedy_search_would_make():
    task = task_of(game="binary", width=6, height=5)
    episodes = task.sample(10)
    for row in range(10):
        one = episodes.take(np.array([row]))
        flips = np.eye(30, dtype=np.int8).reshape(30, 5, 6) ^ one.levels
        scores = task.start_stats(flips, one.stats.bounds.repeat(30, 2)).score(5)
        for _ in range(10):
            rows = by_action(one)[0]
            marked = rows[:, IS_BEST] * (1 - rows[:, IS_VOID]) > 0
            action = np.where(marked, rows[:, DISTANCE], np.inf).argmin()
            if one.step(np.array([action])).changed[0]:
                break
        assert (one.changes[0], scores[one.cursor[0]]) == (1, scores.max())


def test_kept_inputs_equal_fresh_ones_after_edits():
    episodes, rng = task_of(width=4, height=3).sample(20), np.random.default_rng(0)
    for _ in range(5):
        episodes.observe()
        episodes.step(rng.integers(12, size=20))
    kept, episodes.inputs = episodes.observe(), None
    assert np.array_equal(kept, episodes.observe())


def test_wide_is_told_of_its_own_option():
    with pytest.raises(rlkernel.InputError, match="wide has look_ahead"):
        rlkernel.check("pcgrl/zelda", ["env.observation=action_features"])
