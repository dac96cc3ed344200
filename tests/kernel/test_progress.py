"""No long phase is silent, and a short run still validates several times."""

import re
import time

import attrs
import numpy as np
import pytest

import rlkernel
from rlkernel.console import display
from rlkernel.testing import points
from tests import toy


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(display, "_DELAY_SECONDS", 0.05)
    monkeypatch.setattr(display, "_TICK_SECONDS", 0.01)


def wait_for(pattern, capsys):
    seen, deadline = "", time.monotonic() + 20
    while not re.search(pattern, seen := seen + capsys.readouterr().err):
        assert time.monotonic() < deadline, seen
        time.sleep(0.01)


def test_a_phase_shows_its_share_and_the_time_left(impatient, capsys):
    for item in rlkernel.track("abcd", "Spelling"):
        if item == "d":
            wait_for(r"75% Spelling, 0:00:\d\d left", capsys)


def test_a_phase_that_stands_alone_hides_those_within_and_can_name_other_work(impatient, capsys):
    with rlkernel.progress("Baking", 2, alone=True) as phase, rlkernel.progress("Stirring"):
        phase.advance()
        with phase.paused("Shopping"):
            wait_for(r"(?m)^ +Shopping, 0:00:\d\d so far", capsys)
        wait_for("50% Baking", capsys)


def test_a_short_phase_shows_nothing(capsys):
    assert list(rlkernel.track(iter("ab"), "Spelling")) == ["a", "b"]
    assert capsys.readouterr().err == ""


@attrs.define
class Slow:
    wait = None

    @rlkernel.hookimpl
    def compute_reward(self):
        Slow.wait()
        return 0


def test_a_blocked_validation_shows_by_itself(impatient, capsys, monkeypatch):
    waits = iter([r"Validating, 0:00:\d\d so far", "Evaluating on the test set"])

    def blocked(*_):
        wait_for(next(waits, ""), capsys)
        return np.zeros(2)

    monkeypatch.setattr(points.Climb, "rewards_near", blocked)
    rlkernel.run(toy.config(), {"stop.updates": 0})
    assert not list(waits)


def test_a_quiet_run_shows_nothing(impatient, capsys, monkeypatch):
    monkeypatch.setattr(Slow, "wait", lambda: time.sleep(0.2))
    rlkernel.run(toy.config(), {"rewards.slow.use": Slow, "stop.updates": 0}, quiet=True)
    assert capsys.readouterr().err == ""


def step(run):
    return np.float64(run.step)


def test_the_line_shows_the_loss_of_the_last_ten_updates(capsys):
    rlkernel.run(toy.config(), {"losses.step.use": step})
    assert re.search(r"100% update 20, .* reward \S+, loss 15.5, valid", capsys.readouterr().err)


@pytest.mark.parametrize(
    ("changes", "steps"),
    [
        ({"stop.updates": 20}, [0, 5, 10, 15, 20]),
        ({"stop": {"steps": 320}}, [0, 5, 10, 15, 20]),
        ({"stop.updates": 4}, [0, 2, 4]),
        ({"stop.updates": 100}, [0, 50, 100]),
        ({"validate.in_short_runs": 0}, [0, 20]),
    ],
)
def test_a_short_run_validates_several_times(changes, steps):
    run = rlkernel.run(toy.config(validate={}), changes, quiet=True)
    assert run.metrics()["validation/score"].step.tolist() == steps
