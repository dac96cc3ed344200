import json
import random
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

import attrs
import numpy as np
import pytest

import rlkernel
from rlkernel.testing import repeatable_metrics
from tests import toy
from tests.support import command, spawn

CONFIG = toy.config(
    observers={"count": {"use": toy.use("Count")}}, checkpoint={"every_updates": 3, "keep": 2}
)


@pytest.fixture
def undisturbed():
    Path("c.yaml").write_text(json.dumps(CONFIG))
    return repeatable_metrics(rlkernel.run(CONFIG))


def ask(action, at):
    return f"observers.ask={{use: '{toy.use('Ask')}', action: {action}, at: {at}}}"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_checkpoints_and_prints_a_command_that_resumes(undisturbed, name):
    ended = spawn("run", "c.yaml", ask(name, 7), "--out", "my run")
    assert ended.returncode == 130
    assert rlkernel.RunDirectory("my run").status() == "interrupted"
    assert Path("my run/checkpoints/00000007").is_dir()
    resumed = spawn(*shlex.split(ended.stderr.rpartition("To go on: rlkernel")[2]))
    assert "Resuming from update 7" in resumed.stderr
    assert repeatable_metrics("my run") == undisturbed


@pytest.mark.slow
def test_a_killed_run_resumes_bit_for_bit_after_being_moved(undisturbed):
    assert spawn("run", "c.yaml", ask("SIGKILL", 8), "--out", "a").returncode == -signal.SIGKILL
    run = rlkernel.RunDirectory(shutil.move("a", "b"))
    assert (run.status(), run.metrics()["point"].step[-1]) == ("killed", 8)
    rlkernel.resume(run, ["observers.ask=null"], trust=True)
    assert repeatable_metrics(run) == undisturbed


@pytest.mark.slow
def test_kills_at_random_moments_lose_nothing(undisturbed):
    moments, killed = random.Random(0), 0
    arguments = [
        "run",
        "c.yaml",
        "checkpoint.every_updates=1",
        "trainer.pause=0.02",
        "--out",
        "run",
    ]
    events = Path("run/events.jsonl")
    for _ in range(6):
        size = events.stat().st_size if events.exists() else 0
        with subprocess.Popen(command(*arguments), stderr=subprocess.DEVNULL) as process:
            while process.poll() is None and not (events.exists() and events.stat().st_size > size):
                time.sleep(0.005)
            time.sleep(moments.uniform(0, 0.3))
            process.kill()
        killed += rlkernel.RunDirectory("run").status() == "killed"
        arguments = ["resume", "run", "--trust"]
    rlkernel.resume("run", trust=True)
    assert killed
    assert repeatable_metrics("run") == undisturbed


@pytest.mark.parametrize("file", ["model/point.json", "checkpoint.json"])
def test_a_damaged_checkpoint_falls_back_to_the_one_before(undisturbed, capsys, file):
    run = rlkernel.run(CONFIG, [ask("stop", 8)])
    damaged = run.path / "checkpoints/00000008" / file
    damaged.write_text(damaged.read_text().replace("6", "7"))
    rlkernel.resume(run, ["observers.ask=null"], trust=True)
    said = capsys.readouterr().err
    assert f"is damaged ({file})" in said
    assert "Resuming from update 6" in said
    assert repeatable_metrics(run) == undisturbed


def test_a_finished_run_is_left_alone_or_extended(capsys):
    run = rlkernel.run(CONFIG)
    before = run.record()
    assert rlkernel.resume(run, trust=True).record() == before
    assert "has finished" in capsys.readouterr().err
    rlkernel.resume(run, ["stop.updates=30", "trainer.lr=0.01"], trust=True)
    assert "rate rises again" in capsys.readouterr().err
    assert run.metrics()["seen"].value.tolist() == list(range(1, 31))
    assert (run.config()["stop"]["updates"], run.record()["summary"]["updates"]) == (30, 30)


def test_a_stopped_run_can_be_ended_where_it_stands():
    run = rlkernel.run(CONFIG, [ask("stop", 7)])
    rlkernel.resume(run, ["stop.updates=7"], trust=True)
    assert run.metrics()["validation/score"].step.tolist() == [0, 5, 7]
    assert rlkernel.evaluate(run, trust=True) == run.results()


def test_new_rewards_choose_the_best_anew():
    run = rlkernel.run(CONFIG)
    rlkernel.resume(run, ["rewards.near.goal=30", "stop.updates=22"], trust=True)
    assert run.record()["summary"]["best_step"] == 22


def test_an_override_that_cannot_apply_is_refused():
    run = rlkernel.run(CONFIG)
    with pytest.raises(rlkernel.InputError, match=r"seed, trainer\.samples cannot change"):
        rlkernel.resume(run, ["seed=9", "trainer.samples=4", "stop.updates=30"], trust=True)
    assert (run.status(), run.config()["seed"]) == ("finished", 0)


def test_a_second_writer_is_refused_and_a_reader_is_not():
    run = rlkernel.run(CONFIG)
    with rlkernel.RunWriter.open(run.path) as writer:
        writer.update(status="running")
        assert run.status() == "running"
        assert rlkernel.evaluate(run, trust=True) == run.results()
        with pytest.raises(rlkernel.InputError, match="another process is writing"):
            rlkernel.resume(run, trust=True)


def test_a_newer_format_is_refused_by_name():
    with rlkernel.RunWriter.create("run", "future") as writer:
        writer.update(format=99)
    with pytest.raises(rlkernel.InputError, match="has format 99"):
        rlkernel.resume("run")


@attrs.define
class Hungry:
    room: int

    @rlkernel.hookimpl
    def compute_reward(self, run, batch):
        if run.step == 8 and self.room < batch.shape[0] <= 16:
            raise MemoryError
        return 0


@pytest.mark.slow
def test_an_update_that_runs_out_of_memory_is_tried_again_until_it_fits():
    run = rlkernel.run(CONFIG, {"rewards.hungry": {"use": Hungry, "room": 4}}, quiet=True)
    metrics = run.metrics()
    assert np.diff(metrics["steps"].value).tolist() == [16] * 5 + [4] * 14
    assert metrics["seen"].value.tolist() == list(range(1, 21))


def test_a_damaged_journal_is_reported_and_the_model_goes_on(undisturbed, capsys):
    run = rlkernel.run(CONFIG, [ask("stop", 8)])
    (run.path / "metrics.journal").write_bytes(b"")
    rlkernel.resume(run, trust=True)
    assert "metrics.journal is damaged" in capsys.readouterr().err
    assert repeatable_metrics(run)["point"][1] == undisturbed["point"][1][8:]
