"""A stored policy acts in NumPy as the trained one does in torch."""

import json
import subprocess
import sys

import numpy as np
import pytest
import torch

import rlkernel
import rlkernel_pcgrl
from rlkernel.testing import tiny_config
from rlkernel_pcgrl.policies.actor import Actor
from rlkernel_pcgrl.policies.stored import StoredPolicy

pytestmark = pytest.mark.slow

BRIEF = {
    "stop.updates": 2,
    "evaluate": False,
    "trainer.episodes": 1,
    "trainer.learning_rate": 0.02,
    "trainer.hidden": [12, 7, 5],
}
SMALL = {"env.width": 5, "env.height": 4}
SAC = {"trainer.algorithm": "sac", "trainer.learning_starts": 0}
BY_ACTION = {"env.observation": "action_features"}
CASES = {
    "cells": ("pcgrl", SMALL),
    "outcomes": ("pcgrl", SMALL | {"env.look_ahead": True, "env.goal_inputs": True}),
    "narrow": ("pcgrl", SMALL | {"env.representation": "narrow", "trainer.normalize": "both"}),
    "onehot": ("pcgrl", SMALL | {"env.observation": "onehot", "trainer.algorithm": "a2c"}),
    "raw": ("pcgrl", SMALL | {"env.observation": "raw", "env.representation": "turtle"}),
    "sac": ("pcgrl", SMALL | SAC),
    "sac-raw": ("pcgrl", SMALL | SAC | {"env.observation": "raw", "trainer.normalize": "both"}),
    "turtle": ("pcgrl", SMALL | {"env.representation": "turtle"} | BY_ACTION),
    "styled": ("styled", {}),
    "styled-sac": ("styled", SAC | {"trainer.gradient_steps": 2}),
    "reverse_play": ("reverse_play", {}),
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    return {
        name: rlkernel.run(
            tiny_config(job, folder / job), BRIEF | changes, out=folder / f"{name}-run"
        )
        for name, (job, changes) in CASES.items()
    }


def opened(run, seed=None):
    """Return the actor, some raw observations, the trainer's actions, and its policy's inputs."""
    with rlkernel.load(run, {"trainer.deterministic": True}, checkpoint="last") as trainer:
        policy, normalizer = trainer.model.policy, trainer.model.get_vec_normalize_env()
        seen, _ = trainer.adapter.vector.reset(seed=0)
        actor = Actor(
            StoredPolicy.read(run.checkpoint("last")),
            None if seed is None else np.random.default_rng(seed),
            trainer.task.action_factors,
            getattr(policy, "layout", {}).get("groups", ()),
            list(getattr(policy.observation_space, "spaces", ())),
        )
        inputs, _ = policy.obs_to_tensor(normalizer.normalize_obs(seen) if normalizer else seen)
        return actor, seen, trainer.policy_fn()(seen), policy.requires_grad_(False), inputs


@pytest.mark.parametrize("name", CASES)
def test_numpy_equals_torch(runs, name):
    actor, seen, actions, policy, inputs = opened(runs[name])
    assert actor(seen).tolist() == actions.tolist()
    choices = np.arange(policy.action_space.n)
    distribution = policy.get_distribution(inputs)
    theirs = torch.stack([distribution.log_prob(torch.full([2], each)) for each in choices], 1)
    ours = torch.tensor(actor.logits(seen)).log_softmax(1)
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-5)


def test_actions_are_drawn_by_their_probabilities_and_never_when_masked(runs):
    actor, seen, _, policy, inputs = opened(runs["cells"], seed=0)
    chances = policy.get_distribution(inputs).probs[0].numpy()
    shares = np.bincount(actor(seen[:1].repeat(20_000, 0)), minlength=len(chances)) / 20_000
    assert (abs(shares - chances) <= 5 * np.sqrt(chances / 20_000) + 1e-4).all()
    assert (chances == 0).sum() >= 20
    assert not shares[chances == 0].any()


def test_generate_imports_neither_torch_nor_sb3(runs):
    program = """if True:
        import json, sys
        from rlkernel.cli import main
        for run in json.loads(sys.argv[1]):
            main(["pcgrl", "generate", run, "-n", "1", "--raw"], standalone_mode=False)
        print({"torch", "stable_baselines3"} & set(sys.modules))
    """
    paths = json.dumps([str(run.path) for run in runs.values()])
    printed = subprocess.check_output([sys.executable, "-c", program, paths], text=True)
    assert printed.count("; 1") == len(runs)
    assert printed.endswith("set()\n")


@pytest.mark.parametrize("name", ["onehot", "raw"])
def test_a_policy_of_one_size_refuses_another(runs, name):
    with pytest.raises(rlkernel.InputError, match="fits only the size that it was trained on"):
        rlkernel_pcgrl.generate(runs[name], 1, size=(4, 5), raw=True)
