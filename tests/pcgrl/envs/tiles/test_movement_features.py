"""The policy's inputs follow locks and gravity, in the games that have them."""

import numpy as np
import pytest

from rlkernel_pcgrl import LevelVectorEnv
from rlkernel_pcgrl.envs.tiles import movement_features, route_features
from rlkernel_pcgrl.loading.games import find_game
from tests.pcgrl.rules.test_movement import GOALS, JUMPER, RUNNER, checked, game_of
from tests.support import ROOT
from tools.pcgrl import plain

ONE_LOCK = ROOT / "examples/games/one-lock.yaml"


def measured(game, rows):
    levels = checked(game, rows).map[None]
    return game.grid(levels), game.stats(levels)


@pytest.mark.parametrize("game", ["zelda", ROOT / "examples/games/two-keys.yaml"])
def test_other_games_gain_no_input(game):
    game = find_game(game)
    levels = np.zeros((1, 5, 5), np.int8)
    assert movement_features.inputs(game.grid(levels), game.stats(levels)) == []
    (route,) = game.routes.values()
    assert movement_features.legs_by_the_keys(game, route) == list(route.legs(game.legend))


def test_the_places_for_a_door_are_shown():
    grid, stats = measured(find_game(ONE_LOCK), "P..#E/..#../K....")
    *_, parts_from_exit, parts_from_key = movement_features.inputs(grid, stats)
    places = np.argwhere((parts_from_exit & ~parts_from_key)[0]).tolist()
    assert places == [[1, 4], [2, 1], [2, 2], [2, 3]]


def test_a_routes_length_is_shown_for_each_place_of_its_key():
    game = find_game(ONE_LOCK)
    grid, stats = measured(game, "..P#E/..#../K.D..")
    now, (_, _, by_key, _) = route_features._lengths("path-length", grid, stats)
    assert now.item() == 10
    without_key = np.where(grid.levels[0] == game.legend.index("key"), 0, grid.levels[0])
    for cell in [(0, 0), (0, 1), (1, 0), (1, 1), (2, 0), (2, 1)]:
        moved = without_key.copy()
        moved[cell] = game.legend.index("key")
        assert by_key[0][cell] == plain.one_lock(moved.tolist())["path-length"]


def test_under_gravity_an_exit_in_the_air_is_out_of_reach():
    grid, stats = measured(game_of(["way"], RUNNER), "...../...../P...E")
    now, (_, _, by_exit) = route_features._lengths("way", grid, stats)
    assert now.item() == 4
    assert by_exit[0].tolist() == [[0] * 5, [0] * 5, [0, 1, 2, 3, 4]]


@pytest.mark.slow
@pytest.mark.parametrize("representation", ["wide", "turtle"])
@pytest.mark.parametrize("movement", ["", JUMPER])
def test_every_kind_of_goal_has_inputs_in_their_space(movement, representation):
    game = game_of(GOALS, movement)
    env = LevelVectorEnv(20, game=game, goal_inputs=True, representation=representation)
    env.reset(seed=0)
    env.action_space.seed(0)
    assert all(env.step(env.action_space.sample())[0] in env.observation_space for _ in range(20))
