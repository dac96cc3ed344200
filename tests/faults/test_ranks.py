"""Two real processes under torchrun, on loopback."""

import contextlib
import json
from pathlib import Path

import pytest
import torch

import rlkernel
from rlkernel.testing import repeatable_metrics, tiny_config
from rlkernel_pcgrl.sb3 import checkpoints
from tests import toy
from tests.distill import tiny
from tools.jobs import STATEFUL_JOBS, torchrun

pytestmark = pytest.mark.slow

JOBS = [*STATEFUL_JOBS, "sac"]


@pytest.fixture(scope="module")
def configs(tmp_path_factory):
    made = {name: tiny_config(name, tmp_path_factory.mktemp(name)) for name in STATEFUL_JOBS}
    # 21 training rows, four to an update: rank 1 has none in the sixth, and then an epoch begins.
    made["distill"]["stop"] = {"updates": 7}
    made["distill"]["trainer"] |= {"batch_size": 2, "optimizer": "sgd", "learning_rate": 0.05}
    made["distill"]["trainer"] |= {"modules": {"ethics": {"batch_size": 1}}}
    made["reward"]["stop"] = {"updates": 7}
    made["preferences"]["trainer"] |= {"batch_size": 2, "optimizer": "sgd"}
    sac = {"algorithm": "sac", "learning_starts": 0, "hidden": [8], "gradient_steps": 2}
    return made | {"sac": made["pcgrl"] | {"trainer": made["pcgrl"]["trainer"] | sac}}


@pytest.fixture(scope="module")
def runs(tmp_path_factory, configs):
    folder = tmp_path_factory.mktemp("ranks")
    with contextlib.chdir(folder):
        Path("plan.json").write_text(json.dumps(configs))
        ended = torchrun(Path(__file__).with_name("on_ranks.py"), "plan.json")
    assert ended.returncode == 0, ended.stderr
    return folder


@pytest.mark.parametrize("job", JOBS)
def test_the_ranks_train_one_model_and_write_one_run(runs, job):
    run = rlkernel.RunDirectory(runs / job)
    metrics, updates = run.metrics(), run.record()["summary"]["updates"]
    assert (run.status(), run.record()["ranks"]) == ("finished", 2)
    assert metrics["steps"].step.tolist() == list(range(1, updates + 1))
    assert metrics["optimisers"].value[-1] > 0
    assert set(metrics["distinct_models"].value) == {1}


@pytest.mark.parametrize("job", JOBS)
def test_a_stop_on_one_rank_stops_all_and_they_resume_exactly(runs, job):
    resumed = rlkernel.RunDirectory(runs / f"{job}-resumed")
    assert [each["step"] for each in resumed.events() if each["event"] == "start"] == [0, 2]
    assert repeatable_metrics(resumed) == repeatable_metrics(runs / job)


def test_ranks_play_different_levels_and_all_their_steps_count(runs):
    last = runs / "pcgrl/checkpoints/00000004"
    first, second = (
        checkpoints.read(folder / "model/in_progress.pt")["last"][0]
        for folder in (last, last / "ranks/1")
    )
    assert not any((ours == theirs).all() for ours in first for theirs in second)
    assert rlkernel.RunDirectory(runs / "pcgrl").record()["summary"]["steps"] == 2 * 4 * 8 * 8


def test_two_ranks_distil_as_one_does_with_twice_the_batch(runs, configs):
    doubled = {"trainer.batch_size": 4, "trainer.modules.ethics.batch_size": 2}
    one, two = tiny.train(configs["distill"], doubled), rlkernel.RunDirectory(runs / "distill")
    for name in ("steps", "losses/forward_kl", "losses/ethics", "grad_norm", "epoch_loss"):
        assert tiny.metric(two, name) == pytest.approx(tiny.metric(one, name), rel=1e-4)
    torch.testing.assert_close(tiny.adapter(two), tiny.adapter(one))


def test_two_ranks_learn_preferences_as_one_does_with_twice_the_batch(runs, configs):
    one = tiny.train(configs["preferences"], batch_size=4)
    two = rlkernel.RunDirectory(runs / "preferences")
    torch.testing.assert_close(tiny.adapter(two), tiny.adapter(one))


def test_one_process_can_take_over_from_two(runs, capsys):
    extended = rlkernel.resume(runs / "sac-resumed", {"stop.updates": 5, "observers": None})
    assert "the number of ranks was 2 and is now 1" in capsys.readouterr().err
    assert extended.record()["summary"]["updates"] == 5


def test_the_run_records_what_went_wrong_on_another_rank(runs):
    reason = rlkernel.RunDirectory(runs / "brittle").record()["reason"]
    assert "rank 1" in reason
    assert "at update 3, reward 'brittle' returned a score that is NaN" in reason


def test_a_dead_rank_ends_the_job_which_then_resumes():
    ask = {"use": toy.use("Ask"), "action": "SIGKILL", "at": 8, "rank": 1}
    config = toy.config(checkpoint={"every_updates": 3}, observers={"ask": ask})
    Path("c.yaml").write_text(json.dumps(config))
    assert torchrun("-m", "rlkernel", "run", "c.yaml", "--out", "run").returncode
    assert "another rank has died" in rlkernel.RunDirectory("run").record()["reason"]
    ended = torchrun("-m", "rlkernel", "resume", "run", "observers.ask=null", "--trust")
    assert "Resuming from update 6 on 2 ranks" in ended.stderr
    assert (ended.returncode, ended.stdout.count("The run is in")) == (0, 1)
    steps = rlkernel.RunDirectory("run").metrics()["steps"].value
    assert steps.tolist() == [2 * 16 * update for update in range(1, 21)]


def test_a_trainer_that_knows_nothing_of_ranks_is_refused(monkeypatch):
    monkeypatch.setattr(toy.Climber, "distributed", False)
    monkeypatch.setenv("RANK", "0")
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(rlkernel.InputError, match="one process only"):
        rlkernel.run(toy.config(trainer={"use": toy.Climber}, rewards={}))
