"""Policies that earlier releases stored. Those releases gave the outputs that are expected here."""

import tarfile
from pathlib import Path

import numpy as np
import pytest
import stable_baselines3

import rlkernel
import rlkernel_pcgrl
from rlkernel_pcgrl.policies.actor import Actor

pytestmark = pytest.mark.slow

STORED = Path(__file__).parents[1] / "project/stored"
NORMALIZED = Path(__file__).parent / "stored/format-1-normalized.tar.xz"
"""Two runs: `masks`, which normalised its action mask, and `sac`, with 62-bit seeds on Pendulum."""
GAUSSIAN = Path(__file__).parent / "stored/format-1-gaussian.tar.xz"
"""Two runs, `wide` and `cartpole`, whose SAC chose a discrete action by an argmax of Gaussians."""
BRIEF = {"stop.updates": 0, "evaluate": False, "trainer.episodes": 1, "trainer.n_envs": 2}


def extract(archive):
    with tarfile.open(archive) as opened:
        opened.extractall(filter="data")


def inputs(trainer, count):
    shape = trainer.model.observation_space.shape
    return np.random.default_rng(0).random((count, *shape), np.float32)


@pytest.mark.parametrize("format_", [1, 2])
@pytest.mark.parametrize(
    ("job", "greatest_logits"),
    [
        ("pcgrl", [1.21494, 1.12761, 1.03318, 1.14699]),
        ("styled", [0.31812, 0.54373, 0.72031, 0.37771]),
        ("reverse_play", [0.36516, 0.30189, 0.40282, 0.53811]),
    ],
)
def test_a_stored_policy_gives_the_same_logits_and_generates(format_, job, greatest_logits):
    extract(STORED / f"format-{format_}-{job}.tar.xz")
    with rlkernel.load("run") as trainer:
        groups = trainer.model.policy.layout.get("groups", ())
        logits = Actor(trainer.stored_policy, None, groups=groups).logits(
            inputs(trainer, 4).round()
        )
    assert logits.max(1) == pytest.approx(greatest_logits, abs=1e-4)
    assert len(rlkernel_pcgrl.generate("run", 1, raw=True)) == 1


@pytest.mark.parametrize(
    ("run", "actions"),
    [
        ("masks", [4, 15, 3, 15, 6, 4, 10, 12]),
        ("sac", [0.15439, 0.31906, 0.34917, 0.15215, 0.1718, 0.15559, -0.01732, 0.1287]),
    ],
)
def test_a_normalised_policy_takes_the_same_actions_and_trains_on(run, actions):
    extract(NORMALIZED)
    with rlkernel.load(run, {"trainer.deterministic": True}) as trainer:
        assert trainer.policy_fn()(inputs(trainer, 8)).ravel() == pytest.approx(actions, abs=1e-4)
    resumed = rlkernel.resume(run, {"stop.updates": 5})
    assert resumed.metrics()["steps"].value.tolist() == [16, 32, 48, 64, 80]
    assert any(event["event"] == "inexact_resume" for event in resumed.events()) == (run == "sac")
    with rlkernel.load(run, checkpoint="last") as trainer:
        assert trainer.stored_policy.normalized == [""]


@pytest.mark.parametrize(
    ("run", "actions"),
    [("wide", [14, 14, 22, 18, 18, 15, 7, 3]), ("cartpole", [1, 1, 0, 0, 0, 0, 0, 0])],
)
def test_a_gaussian_policy_takes_the_same_discrete_actions_and_trains_on(run, actions):
    extract(GAUSSIAN)
    with rlkernel.load(run, {"trainer.deterministic": True}) as trainer:
        seen = 8 * inputs(trainer, 8) - 4
        assert trainer.policy_fn()(seen).tolist() == actions
        factors = trainer.task.action_factors if trainer.task else (2,)
        assert Actor(trainer.stored_policy, None, factors)(seen).tolist() == actions
    resumed = rlkernel.resume(run, {"stop.updates": 5})
    assert resumed.metrics()["steps"].value.tolist() == [16, 32, 48, 64, 80]


def clips_inputs(run):
    with rlkernel.load(run, checkpoint="last") as trainer:
        exported = stable_baselines3.PPO.load(run.path / "artifacts/model.zip").clip_inputs
        assert exported == trainer.adapter.vector.task.clip_inputs
    return exported


@pytest.mark.parametrize(("format_", "is_clipped"), [(1, True), (2, False)])
def test_a_policy_keeps_the_inputs_that_it_was_trained_on(format_, is_clipped):
    extract(STORED / f"format-{format_}-pcgrl.tar.xz")
    for source in ("run", "run/artifacts/model.zip"):
        warm = rlkernel.run("pcgrl/zelda", BRIEF | {"trainer.initial_weights": source})
        assert clips_inputs(warm) == is_clipped
    again = {"trainer.initial_weights": warm.path / "artifacts/model.zip"}
    assert clips_inputs(rlkernel.run("pcgrl/zelda", BRIEF | again)) == is_clipped
    assert clips_inputs(rlkernel.resume("run", {"stop.updates": 5})) == is_clipped


@pytest.mark.parametrize(("name", "is_general"), [("2-styled-v2", False), ("2-styled-v3", True)])
def test_a_styled_policy_keeps_its_kind_of_inputs(name, is_general):
    extract(STORED / f"format-{name}.tar.xz")
    for source in ("run", "run/artifacts/model.zip"):
        settings = BRIEF | {"trainer.initial_weights": source, "env.edits_per_cell": 0.01}
        with rlkernel.load(rlkernel.run("pcgrl/styled", settings)) as trainer:
            assert trainer.task.general_inputs == is_general


def test_a_config_may_still_hold_input_version_and_cannot_choose_the_inputs():
    assert rlkernel.check("pcgrl/zelda", ["env.input_version=1"]) == rlkernel.check("pcgrl/zelda")
    with pytest.raises(rlkernel.InputError, match="unknown key"):
        rlkernel.check("pcgrl/zelda", ["env.clip_inputs=true"])
