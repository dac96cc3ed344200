"""`trainer.initial_weights` brings the normaliser's statistics with the weights."""

import numpy as np
import pytest

import rlkernel
from tests.pcgrl.test_training import TINY


def start_from(source, normalize):
    changes = {"trainer.initial_weights": source, "trainer.normalize": normalize}
    return rlkernel.run("pcgrl/cartpole", [TINY, changes, {"stop.updates": 0, "seed": 1}])


def events(run):
    return [event["event"] for event in run.events()]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    changes = {"trainer.normalize": "both", "trainer.n_steps": 64, "trainer.learning_rate": 0.01}
    return rlkernel.run("pcgrl/cartpole", TINY | changes, out=tmp_path_factory.mktemp("run")).path


def test_the_new_run_starts_as_the_same_policy(source):
    found, same = [], {"trainer.deterministic": True}
    observations = np.random.default_rng(0).normal(0, 0.2, (500, 4))
    for run in (source, start_from(source, "both")):
        with rlkernel.load(run, same) as trainer:
            normalizer = trainer.model.get_vec_normalize_env()
            actions = trainer.policy_fn()(observations).tolist()
            found.append((actions, normalizer.obs_rms.var.tolist(), normalizer.ret_rms.var))
            assert normalizer.obs_rms.count > 100
    assert found[0] == found[1]


@pytest.mark.parametrize(
    ("file", "normalize", "message"),
    [
        ("", "rewards", r"reads normalised observations .* set trainer\.normalize"),
        ("artifacts/model.zip", "both", r"vecnormalize\.pkl, a pickle.* name a run directory"),
    ],
)
def test_statistics_that_cannot_be_carried_over_are_refused(source, file, normalize, message):
    with pytest.raises(rlkernel.InputError, match=message):
        start_from(source / file, normalize)


def test_a_change_of_scale_is_never_silent(source):
    unscaled = start_from(source / "artifacts/model.zip", None)
    assert "normalizer_dropped" in events(unscaled)
    assert "normalizer_missing" in events(start_from(unscaled.path, "observations"))
