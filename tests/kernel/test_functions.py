"""A reward or a loss is a plain function."""

from pathlib import Path

import pytest
import yaml

import rlkernel
from rlkernel.console import display
from rlkernel.testing import check_component, tiny_run
from tests import toy

CODE = """
from __future__ import annotations
import rlkernel
from typing import Literal

class Other(rlkernel.Batch): ...

def score(batch, goal=2, *, side: Literal["left", "right"] = "right", label=None):
    "Reward points near a goal."
    return -((batch.points - (goal if side == "right" else -goal)) ** 2)

def spread(batch, run):
    return batch.points.std() + run.step

def needy(batch, levels): ...
def picky(batch: Other): ...
def heavy(batch, weight=1): ...
def broken(batch): return 1 / 0

import asyncio, sys, time
loops = set()

async def judge(batch, run):
    loops.add(asyncio.get_running_loop())
    run.record("loops", len(loops))
    return batch.points

async def leaves(batch): sys.exit(0)
def stuck(batch): time.sleep(30)
async def stuck_async(batch): await asyncio.sleep(30)
def own_timeout(batch, timeout=1): return 0 * batch.points + timeout
"""


@pytest.fixture(autouse=True)
def code(in_an_empty_folder):
    Path("mine.py").write_text(CODE)


def run(*overrides):
    return rlkernel.run(toy.config(rewards={}), overrides, quiet=True)


def test_a_function_trains_with_its_options_and_resumes():
    trained = run(
        "rewards.mine.use=mine.py:score", "rewards.mine.goal=1.5", "rewards.mine.side=Left"
    )
    assert trained.metrics()["point"].value[-1] == pytest.approx(-1.5, abs=0.3)
    with pytest.raises(rlkernel.InputError, match="--trust"):
        rlkernel.resume(trained, ["stop.updates=22"])
    rlkernel.resume(trained, ["stop.updates=22"], trust=True)
    assert len(trained.metrics()["rewards/mine"]) == 22


def test_a_loss_may_be_a_function_and_take_the_run():
    values = run("losses.mine.use=mine.py:spread").metrics()["losses/mine"]
    assert (values.value - values.step).mean() == pytest.approx(1, abs=0.2)


def test_a_config_shows_a_functions_options_and_summary():
    text = rlkernel.config(toy.config(), ["rewards.mine.use=mine.py:score"])
    options = yaml.safe_load(text)["rewards"]["mine"]
    assert (options["goal"], options["side"], options["label"]) == (2, "right", None)
    assert "# Reward points near a goal." in text


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["use=mine.py:needy"], "parameter 'levels' with no default"),
        (["use=mine.py:picky"], "takes a Other, but would get a PointBatch"),
        (["use=mine.py:heavy"], "'weight', which is a reserved key"),
        (["use=mine.py:scor"], "no function or class 'scor'; did you mean 'score'"),
        (["use=mine.py"], "as in mine.py:score"),
        (["use=mine.py:score", "gaol=1"], "did you mean 'goal'"),
        (["use=mine.py:score", "goal=far"], "goal: expected a"),
    ],
)
def test_a_function_that_cannot_work_is_refused(overrides, message):
    with pytest.raises(rlkernel.InputError, match=message):
        run(*(f"rewards.mine.{each}" for each in overrides))


def test_a_failure_names_the_reward_and_its_line():
    with pytest.raises(rlkernel.RunError, match=r"reward 'mine' .*ZeroDivision.*mine.py, line 18"):
        run("rewards.mine.use=mine.py:broken")


@pytest.mark.parametrize("timeout", ["null", "30"])
def test_an_async_reward_has_one_event_loop_and_records_as_any_other(timeout):
    metrics = run("rewards.mine.use=mine.py:judge", f"rewards.mine.timeout={timeout}").metrics()
    assert metrics["loops"].value.tolist() == [1] * 20
    seconds = metrics["time/reward_seconds/mine"].value
    assert ((seconds > 0) & (seconds < metrics["time/update_seconds"].value)).all()


def test_an_async_reward_that_exits_fails_the_run():
    with pytest.raises(rlkernel.RunError, match=r"reward 'mine' .*sys.exit"):
        run("rewards.mine.use=mine.py:leaves")


@pytest.mark.parametrize("name", ["stuck", "stuck_async"])
def test_a_stuck_reward_is_named_by_the_progress_and_by_its_timeout(name, monkeypatch, capsys):
    monkeypatch.setattr(display, "_DELAY_SECONDS", 0)
    monkeypatch.setattr(display, "_TICK_SECONDS", 0.01)
    config = toy.config(rewards={"mine": {"use": f"mine.py:{name}", "timeout": 0.5}})
    with pytest.raises(rlkernel.RunError, match=r"reward 'mine' took over its timeout of 0.5 s"):
        rlkernel.run(config, out="run")
    assert "Scoring with reward 'mine'" in capsys.readouterr().err
    assert rlkernel.RunDirectory("run").config()["rewards"]["mine"]["timeout"] == 0.5


def test_a_rewards_own_option_named_timeout_is_its_own():
    trained = run("rewards.mine.use=mine.py:own_timeout", "rewards.mine.timeout=7")
    assert set(trained.metrics()["rewards/mine"].value) == {7}


def height(batch, scale=1.0):
    return scale * batch.points


def test_a_function_can_be_given_from_python():
    check_component(height, {"scale": 2})
    assert len(tiny_run("points", ".", {"rewards.up.use": height}).metrics()["rewards/up"]) == 4
