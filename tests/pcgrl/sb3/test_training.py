import itertools
import json
import signal
import tempfile
from pathlib import Path

import attrs
import gymnasium
import numpy as np
import pytest
import stable_baselines3
import torch

import rlkernel
import rlkernel.torch
from rlkernel.testing import repeatable_metrics
from rlkernel_pcgrl import LevelBatch, PolicyBatch, StepBatch
from rlkernel_pcgrl.envs.tiles.tuned import TUNED
from rlkernel_pcgrl.sb3.algorithms import DiscreteSAC
from rlkernel_pcgrl.sb3.options import Sb3
from tests import toy
from tests.support import spawn

TINY = {
    "stop": {"updates": 4},
    "validate.every_updates": 2,
    "trainer.n_envs": 4,
    "trainer.n_steps": 8,
    "trainer.episodes": 4,
    "trainer.learning_starts": 40,
}
SAC = {
    "trainer.algorithm": "sac",
    "trainer.batch_size": 16,
    "trainer.gradient_steps": 2,
    "trainer.hidden": [16],
}


def weights(run, checkpoint="last"):
    with rlkernel.load(
        run, {"rewards": None, "losses": None}, checkpoint=checkpoint, trust=True
    ) as trainer:
        return flat(trainer.model)


def flat(model):
    return torch.nn.utils.parameters_to_vector(model.policy.parameters()).detach()


def ask(action, at):
    return {f"observers.{action}": {"use": toy.use("Ask"), "action": action, "at": at}}


def test_zelda_learns_on_held_out_maps(zelda_run):
    results = {(row.system, row.measure): row for row in zelda_run.results()}
    assert results["untrained", "wins"].high < 0.05 < 0.4 < results["trained", "wins"].low
    assert zelda_run.record()["summary"]["verdict"].startswith(
        "Verdict on meets every goal: better than untrained; "
    )
    assert 0.7 < results["greedy search", "wins"].value < results["beam search", "wins"].value
    assert {path.name for path in (zelda_run.path / "artifacts").iterdir()} == {
        "model.zip",
        "levels.png",
        "levels.jsonl",
    }


def test_a_wide_policy_works_at_another_size(zelda_run):
    results = rlkernel.evaluate(zelda_run, ["env.width=13", "env.height=9", "trainer.episodes=10"])
    assert next(r for r in results if (r.system, r.measure) == ("trained", "playable")).value > 0.3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "representation", "algorithm"),
    list(
        itertools.product(
            ["binary", "zelda", "sokoban"], ["narrow", "turtle", "wide"], ["ppo", "a2c", "sac"]
        )
    ),
)
def test_each_algorithm_trains_each_pair_and_sb3_opens_the_model(game, representation, algorithm):
    env = {"use": "pcgrl", "game": game, "representation": representation, "width": 4, "height": 3}
    changes = {"env": env, "trainer.algorithm": algorithm} | (SAC if algorithm == "sac" else {})
    run = rlkernel.run("pcgrl/zelda", TINY | changes, quiet=True)
    assert run.metrics()["episodes/count"].value.sum() > 4
    opener = DiscreteSAC if algorithm == "sac" else getattr(stable_baselines3, algorithm.upper())
    model = opener.load(run.path / "artifacts/model.zip")
    assert torch.equal(flat(model), weights(run, "best"))
    seen, _ = gymnasium.make(f"pcgrl/{game}-{representation}-v0", width=4, height=3).reset()
    assert model.predict(seen)[0] in model.action_space


@pytest.mark.slow
@pytest.mark.parametrize("game", ["binary", "zelda", "sokoban"])
@pytest.mark.parametrize(("width", "height"), [(3, 3), (256, 64)])
def test_the_smallest_and_largest_levels_train(game, width, height):
    size = {
        "env.width": width,
        "env.height": height,
        "env.max_steps": 5,
        "trainer.episodes": 1,
        "stop": {"updates": 1},
    }
    run = rlkernel.run(f"pcgrl/{game}", TINY | size)
    level = json.loads((run.path / "artifacts/levels.jsonl").read_text().splitlines()[0])
    assert np.shape(level["map"]) == (height, width)


@attrs.frozen(kw_only=True)
class Learn(Sb3):
    steps: int

    @rlkernel.hookimpl
    def make_trainer(self, run):
        trainer = super().make_trainer(run)
        if run.training:
            ours = type(trainer.model)
            trainer.model.__class__ = getattr(stable_baselines3, self.algorithm.upper())
            with rlkernel.torch.threads(1):
                trainer.model.learn(self.steps, reset_num_timesteps=False)
            trainer.model.__class__ = ours
        return trainer


@pytest.mark.slow
@pytest.mark.parametrize(
    "changes",
    [
        {"trainer.batch_size": 8},
        {"trainer.algorithm": "a2c"},
        SAC | {"trainer.n_envs": 1, "trainer.learning_starts": 10},
    ],
)
def test_updates_equal_sb3s_own_learn(changes):
    env = "Pendulum-v1" if "trainer.hidden" in changes else "CartPole-v1"
    config = [TINY, changes, {"env.id": env}]
    run = rlkernel.run("pcgrl/cartpole", config)
    learn = {"trainer.use": Learn, "trainer.steps": run.record()["summary"]["steps"]}
    assert torch.equal(
        weights(run), weights(rlkernel.run("pcgrl/cartpole", [*config, learn, "stop.updates=0"]))
    )


@attrs.define
class OneAtATime:
    @rlkernel.hookimpl
    def make_env(self):
        return gymnasium.make("CartPole-v1")


@attrs.define
class Still:
    @rlkernel.hookimpl
    def compute_reward(self, batch: StepBatch):
        return -abs(batch.observations - batch.previous_observations).sum(1)


DICT_ENV = {"use": "gymnasium", "id": "pcgrl/sokoban-narrow-v0", "kwargs": {"observation": "raw"}}
WRAPPED = {
    "env.wrappers": [
        "FlattenObservation",
        {"name": "TimeLimit", "kwargs": {"max_episode_steps": 9}},
    ]
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("recipe", "changes"),
    [
        ("zelda-narrow", {"env.max_steps": 10}),
        ("sokoban-turtle", SAC | {"env.max_steps": 10}),
        ("steerable", {"env.sizes": ["4x4", "5x6"], "env.width": 5, "env.height": 3}),
        ("sokoban", {"trainer.algorithm": "a2c", "trainer.normalize": "both"}),
        ("sokoban", SAC | {"trainer.buffer_size": 48}),
        ("binary", ask("shrink", 1) | {"env.width": 5, "env.height": 5}),
        ("cartpole", {"rewards.still.use": Still, "trainer.normalize": "both"} | WRAPPED),
        ("cartpole", {"env": {"use": OneAtATime}}),
        ("cartpole", {"env": DICT_ENV, "trainer.normalize": "observations"}),
        ("cartpole", SAC | {"env": DICT_ENV}),
        ("cartpole", SAC | {"env.id": "Pendulum-v1", "trainer.learning_starts": 100}),
    ],
)
def test_a_resumed_run_equals_one_left_alone(recipe, changes):
    whole = rlkernel.run(f"pcgrl/{recipe}", [TINY, changes])
    broken = rlkernel.run(f"pcgrl/{recipe}", [TINY, changes, ask("stop", 2)])
    assert broken.status() == "stopped"
    rlkernel.resume(broken, trust=True)
    assert repeatable_metrics(broken) == repeatable_metrics(whole)
    assert torch.equal(weights(broken), weights(whole))


@pytest.mark.slow
def test_a_run_keeps_its_settings_when_the_tuned_ones_change(monkeypatch):
    whole = rlkernel.run("pcgrl/zelda", TINY)
    broken = rlkernel.run("pcgrl/zelda", [TINY, ask("stop", 2)])
    monkeypatch.setitem(TUNED["ppo", "wide"], "learning_rate", 1.0)
    rlkernel.resume(broken, trust=True)
    assert repeatable_metrics(broken) == repeatable_metrics(whole)


@pytest.mark.slow
def test_a_killed_zelda_run_resumes_bit_for_bit():
    whole = rlkernel.run("pcgrl/zelda", [TINY, {"checkpoint.every_updates": 2}])
    kill = f"observers.kill={{use: '{toy.use('Ask')}', action: SIGKILL, at: 3}}"
    assert (
        spawn("run", whole.path / "config.yaml", kill, "--out", "run").returncode == -signal.SIGKILL
    )
    assert spawn("resume", "run", "observers.kill=null").returncode == 0
    assert repeatable_metrics("run") == repeatable_metrics(whole)


@pytest.mark.slow
def test_subprocess_workers_give_the_same_run():
    small = {"trainer.n_envs": 2, "trainer.episodes": 1, "validate.every_updates": 9}
    runs = [
        rlkernel.run("pcgrl/cartpole", [TINY, small, {"env.subprocesses": flag}])
        for flag in (True, False)
    ]
    assert repeatable_metrics(runs[0]) == repeatable_metrics(runs[1])


@attrs.define
class Watch:
    """Notes each env's first observation."""

    @rlkernel.hookimpl
    def compute_reward(self, run, batch):
        seen = (
            batch.previous_levels if isinstance(batch, LevelBatch) else batch.previous_observations
        )
        if run.step == 1:
            STARTS.setdefault(run.seed, {each.tobytes() for each in seen})
        return 0


STARTS = {}


@pytest.mark.slow
@pytest.mark.parametrize("recipe", ["pcgrl/zelda", "pcgrl/cartpole"])
def test_neighbouring_seeds_share_no_env(recipe):
    STARTS.clear()
    for seed in (0, 1):
        rlkernel.run(recipe, TINY | {"seed": seed, "rewards.watch.use": Watch})
    assert len(STARTS[0] | STARTS[1]) == 8


@attrs.define
class Decisive:
    @rlkernel.hookimpl
    def compute_loss(self, batch: PolicyBatch):
        return batch.entropy.mean()


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["ppo", "a2c"])
def test_a_loss_term_equals_the_same_term_inside_sb3(algorithm):
    base = TINY | {"trainer.algorithm": algorithm}
    ours = rlkernel.run("pcgrl/cartpole", base | {"losses.mine": {"use": Decisive, "weight": -5}})
    theirs = rlkernel.run("pcgrl/cartpole", base | {"trainer.ent_coef": 5})
    assert torch.allclose(weights(ours), weights(theirs), atol=1e-5)
    assert not torch.allclose(
        weights(ours), weights(rlkernel.run("pcgrl/cartpole", base)), atol=1e-4
    )


@attrs.define
class EveryStep:
    @rlkernel.hookimpl
    def compute_reward(self, batch: LevelBatch):
        return 1


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["a2c", "sac"])
@pytest.mark.parametrize(("gamma", "idle_gamma", "waits"), [(0, 0.9, 1), (0.9, 0, 0)])
def test_the_policy_prefers_the_kind_of_step_that_is_discounted_less(
    algorithm, gamma, idle_gamma, waits
):
    env = {"use": "pcgrl", "game": "binary", "representation": "narrow", "width": 5, "height": 5}
    env |= {"observation": "action_features", "change_fraction": 1, "max_steps": 20}
    trainer = {"use": "sb3", "algorithm": algorithm, "gamma": gamma, "idle_gamma": idle_gamma}
    config = {"env": env, "trainer": trainer | {"n_envs": 32, "episodes": 1}, "evaluate": False}
    config |= {"rewards": {"step": {"use": EveryStep}}, "stop": {"updates": 80}}
    with rlkernel.load(rlkernel.run(config), checkpoint="last", trust=True) as trained:
        kept = trained.policy_fn()(trained.task.sample(200).observe()) == 0
    assert kept.mean() == pytest.approx(waits, abs=0.25)


def test_sac_refuses_a_loss_by_name():
    with pytest.raises(rlkernel.InputError, match=r"losses\.mine: .* takes no losses"):
        rlkernel.run("pcgrl/cartpole", SAC | {"losses.mine.use": Decisive})


@pytest.mark.slow
def test_shrinking_halves_the_envs_and_keeps_what_was_learned():
    run = rlkernel.run("pcgrl/zelda", [TINY, ask("shrink", 2), {"checkpoint.every_updates": 1}])
    assert np.diff(run.metrics()["steps"].value).tolist() == [32, 16, 16]
    whole = rlkernel.run("pcgrl/zelda", [TINY, {"checkpoint.every_updates": 1}])
    assert torch.equal(weights(run, 2), weights(whole, 2))


@pytest.mark.slow
def test_sac_shrinks_its_replay_buffer():
    run = rlkernel.run(
        "pcgrl/sokoban", [TINY, SAC, ask("shrink", 2), {"trainer.buffer_size": 2000}]
    )
    replay = torch.load(run.path / "checkpoints/00000004/model/in_progress.pt")["replay"]
    assert (replay["rows"], replay["pos"]) == (250, 32)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("env.id=CartPol-v1", "Did you mean: `CartPole`"),
        ("env.kwargs={gravity: 1}", "gravity"),
        ("env.wrappers=[Flaten]", "Gymnasium has no 'Flaten'"),
        ("env.id=Blackjack-v1", "cannot train this env"),
        ("env=null", "needs one"),
        ("trainer.idle_gamma=1", "no action that only waits"),
        ("trainer.initial_weights=nothing.zip", "there is no run or model.zip"),
    ],
)
def test_an_env_that_cannot_be_trained_is_refused(override, message):
    with pytest.raises(rlkernel.InputError, match=message):
        rlkernel.run("pcgrl/cartpole", [override], out="run")
    assert not Path("run").exists()


@pytest.mark.slow
def test_an_env_id_that_imports_needs_trust_and_no_temporary_folder_is_left(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    run = rlkernel.run("pcgrl/cartpole", TINY | {"env.id": "gymnasium:CartPole-v1"})
    with pytest.raises(rlkernel.InputError, match="--trust"):
        rlkernel.evaluate(run)
    assert not list(tmp_path.glob("SB3-*"))
