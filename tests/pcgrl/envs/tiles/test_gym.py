import itertools
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env as gymnasium_check
from stable_baselines3.common.env_checker import check_env as sb3_check

import rlkernel
from rlkernel_pcgrl import LevelEnv, LevelVectorEnv

PAIRS = list(itertools.product(["binary", "zelda", "sokoban"], ["narrow", "turtle", "wide"]))


@pytest.mark.parametrize(("game", "representation"), PAIRS)
def test_each_pair_passes_both_checkers_without_a_warning(game, representation):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        gymnasium_check(gymnasium.make(f"pcgrl/{game}-{representation}-v0").unwrapped)
        sb3_check(gymnasium.make(f"pcgrl/{game}-{representation}-v0"))


@pytest.mark.parametrize(
    "options", [{"look_ahead": True}, {"observation": "onehot"}, {"observation": "raw"}]
)
@pytest.mark.parametrize(("game", "representation"), PAIRS)
def test_each_vector_stays_in_its_spaces(game, representation, options):
    env = gymnasium.make_vec(f"pcgrl/{game}-{representation}-v0", 3, width=6, height=4, **options)
    assert isinstance(env, LevelVectorEnv)
    env = gymnasium.wrappers.vector.RecordEpisodeStatistics(env)
    env.reset(seed=0)
    env.action_space.seed(0)
    for _ in range(40):
        observations, _, _, _, info = env.step(env.action_space.sample())
        assert observations in env.observation_space
        for final in info.get("final_obs", []):
            assert final is None or final in env.single_observation_space
    assert env.episode_count > 0


def test_features_kept_between_steps_equal_fresh_ones():
    env, other = (LevelVectorEnv(16, representation="turtle") for _ in range(2))
    env.reset(seed=0)
    other.reset(seed=1)
    for actions in np.random.default_rng(0).integers(12, size=(60, 16)):
        other.load_state(env.save_state())
        assert np.array_equal(other.step(actions)[0], env.step(actions)[0])


def test_the_window_has_the_cursor_at_its_centre_and_solid_outside():
    env = LevelEnv(representation="turtle", observation="onehot")
    env.reset(seed=0)
    for action in [0] * 11 + [2] * 7:
        window = env.step(action)[0].argmax(-1)
    expected = np.ones((22, 22))
    expected[11:18, 11:22] = env.episodes.levels[0]
    assert np.array_equal(window, expected)


def test_the_heatmap_marks_the_edited_cell_and_turtle_may_wrap():
    env = LevelEnv(representation="narrow", observation="raw")
    x, y = env.reset(seed=0, options={"map": 0})[0]["pos"]
    assert np.argwhere(env.step(2)[0]["heatmap"]).tolist() == [[y, x]]
    env = LevelEnv(representation="turtle", observation="raw", wrap=True)
    env.reset(seed=0)
    assert sorted(env.step(0)[0]["pos"][0] for _ in range(11)) == list(range(11))


def test_start_maps_follow_the_games_shares():
    zelda = LevelVectorEnv(2000, observation="raw").reset(seed=0)[0]["map"]
    assert np.bincount(zelda.ravel()) / zelda.size == pytest.approx(
        [0.58, 0.3] + [0.02] * 6, abs=0.004
    )
    binary = LevelVectorEnv(500, game="binary", observation="raw")
    first, later = (binary.reset(seed=seed)[0]["map"].mean((1, 2)) for seed in (0, None))
    assert (first.std(), later.std()) == pytest.approx((0.036, 0.29), abs=0.02)
    assert np.array_equal(binary.reset(seed=0)[0]["map"].mean((1, 2)), first)


def test_an_action_out_of_range_is_refused():
    env = LevelEnv()
    env.reset()
    with pytest.raises(ValueError, match="from 0 to 615"):
        env.step(616)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("env.game=zleda", "did you mean 'zelda'"),
        ("env.width=257", "env.width: must be <= 256"),
        ("env={use: pcgrl, width: 200, height: 100}", "at most 16,384 cells, and 200 × 100 is"),
        ("env={use: pcgrl, width: 65, representation: narrow, observation: onehot}", "up to 64"),
        ("env.game.probabilities={soild: 1}", "did you mean 'solid'"),
        ("env.game.ranges={enemies: [3, 1]}", "low at most high"),
        ("rewards.level_quality.weights={region: 1}", "did you mean 'regions'"),
        ("rewards.level_quality.preset=solvable", "did you mean 'solvability'"),
        ("rewards=null", "rewards: there is none"),
        ("env={use: gymnasium, id: CartPole-v1}", "takes a LevelBatch, but would get a StepBatch"),
    ],
)
def test_a_misspelt_option_is_refused(override, message):
    with pytest.raises(rlkernel.InputError, match=message):
        rlkernel.run("pcgrl/zelda", [override])
