"""Generating in several processes."""

import multiprocessing
from pathlib import Path

import pytest

import rlkernel
import rlkernel_pcgrl
from tests.support import invoke

pytestmark = pytest.mark.slow

GAME = """
size: 6x5
tiles:
  floor: {symbol: ".", probability: 0.7}
  wall: {symbol: "#", probability: 0.3, passable: false}
goals:
  walls: {function: "rules.py:walls", want: 8..20}
"""
RULES = """
import os

PARENT = os.getpid()


def walls(rows):
    if os.getpid() != PARENT:
        {in_worker}
    return "".join(rows).count("#")
"""


def own_game(in_worker):
    Path("rules.py").write_text(RULES.format(in_worker=in_worker))
    Path("game.yaml").write_text(GAME)
    return "game.yaml"


def test_a_policy_gives_the_same_file_for_any_number_of_jobs(zelda_run):
    for jobs in (1, 2):
        flags = ["-n", 60, "--jobs", jobs, "--out", f"{jobs}.jsonl"]
        assert invoke("pcgrl", "generate", zelda_run.path, *flags).exit_code == 0
    assert Path("1.jsonl").read_text() == Path("2.jsonl").read_text()


def test_a_curve_of_a_game_with_its_own_code_is_the_same_for_any_number_of_jobs():
    game, curve = own_game("open('worked', 'w').close()"), {"walls": (8, 19)}
    alone = rlkernel_pcgrl.generate(game, 24, targets=curve)
    assert not Path("worked").exists()
    shared = rlkernel_pcgrl.generate(game, 24, targets=curve, jobs=3)
    assert Path("worked").exists()
    assert len(alone) == 24
    for name in ("map", "start", "edits"):
        ours, theirs = ([getattr(each, name).tolist() for each in made] for made in (alone, shared))
        assert ours == theirs
    assert not multiprocessing.active_children()


@pytest.mark.parametrize(
    ("in_worker", "message"),
    [("1 / 0", "walls failed on this level with ZeroDivisionError"), ("os._exit(1)", "fewer jobs")],
)
def test_a_failure_in_a_worker_is_reported(in_worker, message):
    with pytest.raises(rlkernel.RunError, match=message):
        rlkernel_pcgrl.generate(own_game(in_worker), 24, jobs=2)


def test_a_time_limit_ends_workers_that_are_busy():
    game = own_game("__import__('time').sleep(3600)")
    assert len(rlkernel_pcgrl.generate(game, 24, jobs=2, minutes=0.05)) < 24
    assert not multiprocessing.active_children()


def test_no_jobs_are_refused():
    with pytest.raises(rlkernel.InputError, match="jobs must be 1 to"):
        rlkernel_pcgrl.generate(own_game("pass"), 1, jobs=0)
