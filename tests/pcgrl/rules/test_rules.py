import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rlkernel
from rlkernel_pcgrl import Grid, LevelVectorEnv
from rlkernel_pcgrl.games.sokoban import Sokoban
from rlkernel_pcgrl.rewards.level_quality import LevelQuality
from tools.pcgrl import plain

GAMES = ["binary", "zelda", "sokoban"]


def stats_of(game, level):
    stats = rlkernel.resolve("games", game).instance.stats([level])
    return {name: int(values[0]) for name, values in stats.items()}, stats


def random_level(seed, height, width, shares):
    return np.random.default_rng(seed).choice(
        len(shares), (height, width), p=np.divide(shares, sum(shares))
    )


def scatter(level, tiles, seed):
    places = np.random.default_rng(seed).permutation(level.size)[: len(tiles)]
    level.put(places, tiles)
    return level


SEEDS = st.integers(0, 2**32)


@pytest.mark.parametrize("game", GAMES)
def test_statistics_equal_those_of_gym_pcgrl(golden, game):
    for row in golden(game):
        ours, stats = stats_of(game, row["map"])
        theirs, win = row["stats"], row["win"]
        if game == "sokoban":  # Its solver is capped and inexact; `optimal` is neither.
            theirs = theirs | {"sol-length": row["optimal"] or 0, "dist-win": ours["dist-win"]}
            win = theirs["sol-length"] >= 18
        assert {name: ours[name] for name in theirs} == theirs, row["id"]
        assert game == "binary" or stats.passes_win_test[0] == win, row["id"]


@pytest.mark.parametrize("representation", ["narrow", "turtle", "wide"])
@pytest.mark.parametrize("game", GAMES)
def test_episodes_equal_those_of_gym_pcgrl(golden, game, representation):
    for trace in golden(f"traces-{game}-{representation}"):
        scan = trace["cursor_mode"] == "scan"
        options = {"observation": "raw", "cursor": "scan" if scan else "random"}
        env = gymnasium.make(f"pcgrl/{game}-{representation}-v0", **options).unwrapped
        env.reset(options={"map": trace["start"]})
        assert (env.task.max_changes, env.task.step_limit) == (
            trace["max_changes"],
            trace["max_iterations"],
        )
        width, seen = len(trace["start"][0]), None
        for step in trace["steps"]:
            action = step["action"]
            if representation == "wide":
                action = (action[1] * width + action[0]) * env.action_factors[2] + action[2]
            elif seen is None or trace["cursor_mode"] == "random":
                env.episodes.cursor[0] = step["cursor"][1] * width + step["cursor"][0]
            else:
                assert seen["pos"].tolist() == step["cursor"]
            seen, reward, terminated, truncated, info = env.step(action)
            assert (reward, terminated or truncated) == (step["reward"], step["done"]), trace["id"]
        assert truncated == (trace["end"] == "iterations")
        assert info["regions"] == trace["final_stats"]["regions"]


@given(SEEDS, st.integers(1, 20), st.integers(1, 70), st.floats(0, 1))
def test_binary_equals_its_twin_at_any_size(seed, height, width, density):
    level = random_level(seed, height, width, [1 - density, density])
    assert stats_of("binary", level)[0] == plain.binary(level.tolist())


@given(SEEDS, st.integers(2, 12), st.integers(3, 70), st.floats(0, 0.3))
def test_zelda_equals_its_twin_at_any_size(seed, height, width, density):
    level = scatter(random_level(seed, height, width, [1, density]), [2, 3, 4, 5, 7], seed)
    assert stats_of("zelda", level)[0] == plain.zelda(level.tolist())


def test_the_solver_equals_a_search_that_prunes_nothing():
    answers = []
    for seed in range(300):
        tiles = [[2, 3, 4], [2, 3, 3, 4, 4], [6, 3, 5]][seed % 3]
        shape = (3, 24) if seed % 30 == 0 else (4 + seed % 2, 5)
        level = scatter(random_level(seed, *shape, [1, 0.1]), tiles, seed)
        solution, length = Sokoban().solve(level), plain.shortest_solution(level)
        answers.append(solution.answer)
        assert solution.answer == ("unsolvable" if length is None else "solved")
        assert length is None or (
            len(solution.moves) == length and plain.solves(level, solution.moves)
        )
    assert answers.count("solved") > 30


def test_the_outlook_for_a_last_target_equals_trying_every_cell():
    game, longest = Sokoban(), []
    for seed in range(100):
        level = scatter(random_level(seed, 4, 4, [1, 0.1]), [[2, 3], [2, 3, 3, 4]][seed % 2], seed)
        completions = [
            np.where(np.arange(16).reshape(4, 4) == c, 4, level) for c in np.flatnonzero(level == 0)
        ]
        longest.append(max(plain.shortest_solution(each) or 0 for each in completions))
        assert game.outlook(game.grid(level[None]))[0] * 12 == pytest.approx([longest[-1]])
    assert max(longest) > 15


def test_a_spent_budget_is_undecided_and_never_playable(golden):
    level = max(golden("sokoban"), key=lambda row: row["optimal"] or 0)["map"]
    assert Sokoban(budget=100).solve(level).answer == "undecided"
    assert not Sokoban(budget=100).stats([level]).playable[0]
    assert Sokoban().stats([level]).playable[0]


@given(SEEDS, st.integers(1, 7), st.integers(1, 7))
def test_the_policys_inputs_equal_their_definitions(seed, height, width):
    level = scatter(random_level(seed, height, width, [0.6, 0.4]), [2], seed)
    grid, free = Grid(level[None], 3), plain.cells(level, {0, 2})
    topology, field = grid.topology((0, 2))[0], grid.distances(grid.holds(2), (0, 2))[0]
    groups = plain.regions(free)
    largest = max(groups, key=len)
    for y, x in np.ndindex(level.shape):
        beside = {(y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)}
        assert topology[y, x].tolist() == [
            sum(len(group) for group in groups if (y, x) in group and group is not largest),
            len(plain.regions([cell for cell in free if cell != (y, x)])) > len(groups),
            len(beside & set(free)),
            sum(bool(beside & group.keys()) for group in groups),
            bool(beside & largest.keys()),
        ]
        reach = plain.distances(plain.cells(level, {2})[0], {*free, (y, x)})
        assert field[y, x] == reach.get((y, x), -1)


@given(SEEDS, st.integers(2, 7), st.integers(2, 7), st.sampled_from([[2, 3], [2, 2, 3, 3], [2]]))
def test_what_if_equals_trying_each_cell(seed, height, width, ends):
    level = scatter(random_level(seed, height, width, [0.7, 0.3]), ends, seed)
    toggled = Grid(level[None], 4).what_if(2, 3, through=0)[2][0]
    starts, goals, floor = (set(plain.cells(level, {tile})) for tile in (2, 3, 0))
    for cell in np.ndindex(level.shape):
        reaches = [plain.distances(start, floor ^ {cell} | starts | goals) for start in starts]
        moves = [reach[goal] for reach in reaches for goal in goals & reach.keys()]
        assert toggled[cell] == min(moves, default=-1)


def test_a_vector_of_envs_equals_as_many_twins():
    env, generator = LevelVectorEnv(8, observation="raw"), np.random.default_rng(0)
    seen, _ = env.reset(seed=0)
    twins, ended = [plain.Zelda() for _ in range(8)], [True] * 8
    for _ in range(200):
        for twin, level, fresh in zip(twins, seen["map"], ended, strict=True):
            if fresh:
                twin.reset(level.tolist())
        actions = generator.integers(616, size=8)
        seen, rewards, ended, _, info = env.step(actions)
        for row, (y, x, tile) in enumerate(
            zip(*np.unravel_index(actions, (7, 11, 8)), strict=True)
        ):
            assert twins[row].write(x, y, tile) == (rewards[row], ended[row])
            level = info["final_obs"][row]["map"] if ended[row] else seen["map"][row]
            assert level.tolist() == twins[row].level


def test_a_walled_in_door_passes_the_win_test_and_is_no_win(golden):
    _, stats = stats_of("zelda", golden("zelda")[0]["map"])
    assert (stats.passes_win_test[0], stats.playable[0], stats.wins[0]) == (True, False, False)


@pytest.mark.parametrize(
    ("options", "reward"),
    [
        ({}, 3 + 22),
        ({"capped": True}, 3 + 16),
        ({"preset": "Solvability"}, 5 + 2 * 22),
        ({"weights": {"path-length": 0}}, 3),
        ({"playable_bonus": 100, "goal_bonus": 1000, "edit_cost": 0.5}, 25 + 1099.5),
    ],
)
def test_level_quality_can_be_shaped(options, reward):
    level = np.ones((7, 11), int)
    level[0], level[1, 10], level[2] = [2, 0, 0, 0, 0, 5, 6, 0, 3, 0, 0], 0, 0
    env = gymnasium.make("pcgrl/zelda-wide-v0", reward=LevelQuality(**options).compute_reward)
    env.reset(options={"map": level})
    assert env.step(22 * 8 + 4)[1:3] == (reward, True)  # The door, 22 moves away.
