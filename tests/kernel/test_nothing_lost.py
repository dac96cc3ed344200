"""A resume never trades a model for a worse one, and a failure never passes for success."""

import json
import os
import shutil
import sys
from pathlib import Path

import attrs
import pytest

import rlkernel
from rlkernel.testing import repeatable_metrics
from tests import toy
from tests.support import invoke

CONFIG = toy.config(checkpoint={"every_updates": 5})
REWARD = """
import rlkernel

class Mine:
    @rlkernel.hookimpl
    def compute_reward(self, batch):
        return {body}
"""


def contents(run):
    return {file: file.read_bytes() for file in run.path.rglob("*") if file.is_file()}


def damage(*folders):
    for folder in folders:
        (folder / "model/point.json").write_text("0")


@pytest.mark.parametrize("stopped", [False, True])
@pytest.mark.parametrize("lose", [shutil.rmtree, lambda root: damage(*root.iterdir())])
def test_a_run_with_no_checkpoint_left_is_not_started_again(lose, stopped):
    stop = {"observers.ask": {"use": toy.use("Ask"), "action": "stop", "at": 7}}
    run = rlkernel.run(CONFIG, stop if stopped else {})
    lose(run.path / "checkpoints")
    before = contents(run)
    with pytest.raises(rlkernel.InputError, match=r"no whole checkpoint.*start a new run$"):
        rlkernel.resume(run, ["stop.updates=2"], trust=True)
    assert contents(run) == before


@pytest.mark.parametrize(("lose", "updates"), [(shutil.rmtree, 30), (damage, 16)])
def test_a_finished_run_does_not_fall_back_to_less_training(lose, updates):
    run = rlkernel.run(CONFIG)
    lose(run.path / "checkpoints/00000020")
    before = contents(run)
    with pytest.raises(rlkernel.InputError, match=r"checkpoint 20 is .* go back to 15"):
        rlkernel.resume(run, {"stop.updates": updates}, trust=True)
    assert contents(run) == before


def test_a_damaged_last_checkpoint_is_made_again_by_an_extension():
    run = rlkernel.run(CONFIG)
    damage(run.path / "checkpoints/00000020")
    rlkernel.resume(run, {"stop.updates": 25}, trust=True)
    assert run.metrics()["steps"].step.tolist() == list(range(1, 26))


@attrs.define
class Falling(toy.Climber):
    """Its validation score is best at the start, and is shifted by an adjustable option."""

    shift: float = attrs.field(default=0.0, metadata=rlkernel.ADJUSTABLE)

    @rlkernel.hookimpl
    def make_trainer(self, run):
        return Fall(self, run, self.samples, self.length)


class Fall(toy.Climb):
    def validate(self):
        return self.options.shift - super().validate()


FALLING = {"trainer": {"use": Falling}}


@pytest.mark.parametrize(("override", "best"), [("trainer.lr=0.05", 0), ("trainer.shift=-99", 20)])
def test_the_best_checkpoint_competes_only_while_scores_are_comparable(override, best):
    run = rlkernel.run(CONFIG, FALLING | {"trainer.lr": 0.01})
    assert run.record()["summary"]["best_step"] == 0
    rlkernel.resume(run, [override, "stop.updates=25"], trust=True)
    assert run.record()["summary"]["best_step"] == best


def test_a_trainer_may_rule_its_untrained_model_out(monkeypatch):
    monkeypatch.setattr(Fall, "untrained_may_win", False, raising=False)
    run = rlkernel.run(CONFIG, FALLING | {"trainer.lr": 0.01})
    assert run.record()["summary"]["best_step"] == 5


def test_an_edited_reward_file_chooses_the_best_anew():
    Path("mine.py").write_text(REWARD.format(body="batch.points"))
    run = rlkernel.run(CONFIG, {"rewards": {"mine": {"use": "mine.py:Mine"}}})
    Path("mine.py").write_text(REWARD.format(body="batch.points - 100"))
    rlkernel.resume(run, ["stop.updates=25"], trust=True)
    assert run.record()["summary"]["best_step"] == 25


def test_checking_the_best_checkpoint_leaves_the_resume_exact():
    config = CONFIG | FALLING
    whole = rlkernel.run(config)
    run = rlkernel.run(
        config, {"observers.ask": {"use": toy.use("Ask"), "action": "stop", "at": 7}}
    )
    rlkernel.resume(run, ["trainer.pause=0.001"], trust=True)
    assert repeatable_metrics(run) == repeatable_metrics(whole)


@attrs.define
class Quits:
    hook: str

    def __attrs_post_init__(self):
        self.quit_in("constructor")

    def quit_in(self, hook):
        if hook == self.hook:
            sys.exit(0)

    @rlkernel.hookimpl
    def on_start(self):
        self.quit_in("on_start")

    @rlkernel.hookimpl
    def compute_reward(self):
        self.quit_in("compute_reward")
        return 0

    @rlkernel.hookimpl
    def on_step(self):
        self.quit_in("on_step")


@pytest.mark.parametrize("hook", ["constructor", "on_start", "compute_reward", "on_step"])
def test_a_hook_that_exits_is_a_failure_with_a_name(hook):
    Path("c.yaml").write_text(json.dumps(CONFIG))
    quits = f"rewards.quits={{use: '{__file__}:Quits', hook: {hook}}}"
    result = invoke("run", "c.yaml", quits, "--out", "run")
    assert result.exit_code == (2 if hook == "constructor" else 1)
    assert "quits" in result.stderr
    assert "it called sys.exit(0)" in result.stderr
    assert hook == "constructor" or rlkernel.RunDirectory("run").status() == "failed"


def test_a_killed_run_that_cannot_be_written_to_reads_as_killed(monkeypatch):
    def read_only(path, flags, *rest, opener=os.open):
        if flags & (os.O_WRONLY | os.O_RDWR):
            raise PermissionError(path)
        return opener(path, flags, *rest)

    writer = rlkernel.RunWriter.create("run", "sent")
    Path("run/.lock").chmod(0o444)
    monkeypatch.setattr(os, "open", read_only)  # Permissions alone do not bind root.
    assert rlkernel.RunDirectory("run").status() == "running"
    writer.close()
    assert Path("run/.lock").exists()
    assert rlkernel.RunDirectory("run").status() == "killed"
