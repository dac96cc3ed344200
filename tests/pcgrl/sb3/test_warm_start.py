"""`trainer.initial_weights` brings the normaliser's statistics with the weights."""

import shutil

import numpy as np
import pytest

import rlkernel
from rlkernel.testing import tiny_config
from tests.pcgrl.sb3.test_training import SAC, TINY, weights


def start_from(source, normalize):
    changes = {"trainer.initial_weights": source, "trainer.normalize": normalize}
    return rlkernel.run("pcgrl/cartpole", [TINY, changes, {"stop.updates": 0, "seed": 1}])


def warnings(run):
    return [event["event"] for event in run.events() if event["level"] == "warning"]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    changes = {"trainer.normalize": "both", "trainer.n_steps": 64, "trainer.learning_rate": 0.01}
    return rlkernel.run("pcgrl/cartpole", TINY | changes, out=tmp_path_factory.mktemp("run")).path


def test_the_table_compares_a_warm_start_with_the_policy_that_it_started_from(source):
    same = {"trainer.deterministic": True}
    changes = {"trainer.initial_weights": source, "trainer.normalize": "both", "seed": 1}
    warm = rlkernel.run("pcgrl/cartpole", [TINY, changes, {"trainer.learning_rate": 0.1}])
    before, after = (
        {row.system: row.value for row in rlkernel.evaluate(run, same) if row.headline}
        for run in (source, warm)
    )
    assert after["untrained"] == before["trained"] != before["untrained"]


def test_the_new_run_starts_as_the_same_policy(source):
    found, same = [], {"trainer.deterministic": True}
    observations = np.random.default_rng(0).normal(0, 0.2, (500, 4))
    warm = start_from(source, "both")
    assert warnings(warm) == []
    assert warm.record()["summary"]["verdict"].startswith("Training did not help")
    for run in (source, warm):
        with rlkernel.load(run, same) as trainer:
            normalizer = trainer.model.get_vec_normalize_env()
            actions = trainer.policy_fn()(observations).tolist()
            found.append((actions, normalizer.obs_rms.var.tolist(), normalizer.ret_rms.var))
            assert normalizer.obs_rms.count > 100
    assert found[0] == found[1]


def test_a_runs_own_export_brings_the_runs_statistics(source):
    with rlkernel.load(start_from(source / "artifacts/model.zip", "both")) as trainer:
        assert trainer.model.get_vec_normalize_env().obs_rms.count > 100


def test_weights_that_would_meet_another_scale_are_refused(source):
    with pytest.raises(rlkernel.InputError, match=r"set trainer\.normalize as it was there"):
        start_from(source, "rewards")
    shutil.copytree(source / "artifacts", "sent")
    with pytest.raises(rlkernel.InputError, match="Name a run directory that has its checkpoints"):
        start_from("sent/model.zip", "both")


def test_a_change_of_scale_that_may_be_meant_is_named():
    unscaled = start_from(start_from(None, "rewards").path, None)
    assert warnings(unscaled) == ["normalizer_dropped"]
    assert warnings(start_from(unscaled.path, "observations")) == ["normalizer_missing"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "changes", [{}, {"env.representation": "narrow"}, {"env.observation": "onehot"}, SAC]
)
def test_the_stored_layer_widths_replace_the_recipes(changes):
    config = [
        TINY,
        changes,
        {"env.width": 4, "env.height": 3, "stop.updates": 0, "evaluate": False},
    ]
    source = rlkernel.run("pcgrl/zelda", [*config, {"trainer.hidden": [12, 7, 5], "seed": 1}])
    warm = rlkernel.run("pcgrl/zelda", [*config, {"trainer.initial_weights": source.path}])
    assert weights(warm).tolist() == weights(source).tolist()


@pytest.mark.slow
def test_a_policy_of_candidate_edits_keeps_its_widths_too(tmp_path):
    config, brief = tiny_config("reverse_play", tmp_path), {"stop.updates": 0, "evaluate": False}
    source = rlkernel.run(config, brief | {"trainer.hidden": [12, 7, 5], "seed": 1})
    warm = rlkernel.run(config, brief | {"trainer.initial_weights": source.path})
    assert weights(warm).tolist() == weights(source).tolist()
