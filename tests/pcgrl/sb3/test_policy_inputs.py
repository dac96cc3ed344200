"""What the trainer normalises, which seeds it gives, and where it trains."""

import pickle

import attrs
import gymnasium
import numpy as np
import pytest
import stable_baselines3
import torch
from gymnasium import spaces

import rlkernel
from rlkernel_pcgrl.envs.core.task import Layout
from rlkernel_pcgrl.envs.tiles.task import TileTask
from rlkernel_pcgrl.sb3 import devices, models
from rlkernel_pcgrl.sb3.options import Sb3
from tests.pcgrl.sb3.test_training import TINY, weights

SMALL = {"env.width": 4, "env.height": 4}
NORMALIZED = {"trainer.normalize": "observations"}
VECTOR, DOUBLES = (spaces.Box(-1, 1, (8,), dtype) for dtype in (np.float32, np.float64))
IMAGE = spaces.Box(0, 255, (64, 64, 3), np.uint8)


def results(run, system):
    rows = [row for row in run.results() if row.system == system]
    return {row.measure: row.value for row in rows if row.measure != "ms per level"}


@pytest.mark.slow
def test_the_wide_policys_mask_survives_normalisation_and_export():
    run = rlkernel.run("pcgrl/zelda", [TINY, SMALL, NORMALIZED])
    assert torch.equal(weights(run), weights(rlkernel.run("pcgrl/zelda", [TINY, SMALL])))
    assert "observations are not normalised" in (run.path / "events.jsonl").read_text("utf-8")
    model = stable_baselines3.PPO.load(run.path / "artifacts/model.zip")
    normalizer = pickle.loads((run.path / "artifacts/vecnormalize.pkl").read_bytes())
    env = gymnasium.make("pcgrl/zelda-wide-v0", width=4, height=4).unwrapped
    seen = torch.as_tensor(normalizer.normalize_obs(env.reset(seed=0)[0]))
    chances = model.policy.get_distribution(seen[None]).distribution.probs.reshape(16, 8)
    assert np.array_equal(chances == 0, np.eye(8)[env.episodes.levels.ravel()])


def test_images_and_categories_are_not_normalised():
    options = Sb3(normalize="both")
    space = spaces.Dict(image=IMAGE, kind=spaces.Discrete(3), speed=VECTOR)
    assert models.normalized_inputs(options, space, Layout("plain")) == ["speed"]
    run = rlkernel.run("pcgrl/cartpole", [TINY, NORMALIZED, {"env.id": "FrozenLake-v1"}])
    assert run.status() == "finished"


@pytest.mark.slow
def test_the_untrained_row_owes_nothing_to_training():
    runs = [
        rlkernel.run("pcgrl/cartpole", [TINY, {"trainer.deterministic": True}, changes])
        for changes in ({}, NORMALIZED)
    ]
    assert results(runs[0], "untrained") == results(runs[1], "untrained")


class Legacy(gymnasium.Wrapper):
    """Seeds itself as many older envs do."""

    def reset(self, *, seed=None, options=None):
        np.random.RandomState(seed)
        return self.env.reset(seed=seed)


@attrs.define
class LegacyEnv:
    vector: bool

    @rlkernel.hookimpl
    def make_env(self, count):
        def make():
            return Legacy(gymnasium.make("CartPole-v1"))

        mode = gymnasium.vector.AutoresetMode.SAME_STEP
        if self.vector:
            return gymnasium.vector.SyncVectorEnv([make] * count, autoreset_mode=mode)
        return make()


@pytest.mark.slow
@pytest.mark.parametrize("vector", [False, True])
def test_an_envs_seeds_suit_random_state(vector):
    run = rlkernel.run("pcgrl/cartpole", TINY | {"env": {"use": LegacyEnv, "vector": vector}})
    assert run.status() == "finished"


@pytest.mark.parametrize(
    ("wanted", "found", "space", "hidden", "is_kept"),
    [
        ("auto", "cuda", VECTOR, None, False),
        ("auto", "cuda", VECTOR, [1024, 1024], True),
        ("auto", "mps", IMAGE, None, True),
        ("auto", "cuda", spaces.Dict(image=IMAGE, speed=DOUBLES), None, True),
        ("auto", "mps", spaces.Dict(image=IMAGE, speed=DOUBLES), None, False),
        ("cuda", "cuda", DOUBLES, None, True),
        ("mps", "mps", VECTOR, None, True),
    ],
)
def test_auto_chooses_by_the_policy_and_the_observation(wanted, found, space, hidden, is_kept):
    assert (devices.reason_for_cpu(wanted, found, Sb3(hidden=hidden), space) is None) == is_kept


def test_mps_is_refused_for_float64_with_the_cure():
    with pytest.raises(rlkernel.InputError, match="DtypeObservation"):
        devices.reason_for_cpu("mps", "mps", Sb3(), DOUBLES)


@pytest.mark.slow
def test_a_run_says_that_it_passes_over_the_gpu(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch.mps, "manual_seed", lambda _: None)
    monkeypatch.setattr(torch.mps, "get_rng_state", torch.get_rng_state)
    monkeypatch.setattr(torch.mps, "set_rng_state", lambda *_: None)
    run = rlkernel.run("pcgrl/cartpole", TINY | {"device": "auto"})
    assert "Using cpu in place of mps" in (run.path / "events.jsonl").read_text("utf-8")


@pytest.mark.slow
def test_an_env_of_levels_that_numpy_could_not_play_is_refused_before_training(monkeypatch):
    monkeypatch.setattr(TileTask, "observation_space", IMAGE)
    with pytest.raises(rlkernel.InputError, match="must observe a Box that is not an image"):
        rlkernel.run("pcgrl/zelda", TINY)


@pytest.mark.slow
def test_a_policy_is_not_evaluated_without_its_normaliser():
    run = rlkernel.run("pcgrl/cartpole", [TINY, NORMALIZED])
    with pytest.raises(rlkernel.InputError, match="does not fit this config"):
        rlkernel.evaluate(run, ["trainer.normalize=none"])
