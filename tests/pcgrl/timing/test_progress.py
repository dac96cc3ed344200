"""Long phases count their work, which gives the user the time left."""

from pathlib import Path
from types import SimpleNamespace

import numba.extending
import pytest

import rlkernel
import rlkernel_pcgrl
from rlkernel.console.display import Display
from rlkernel_pcgrl.envs.tiles import search
from rlkernel_pcgrl.timing import deadline
from tests.pcgrl.sb3.test_training import TINY
from tests.support import invoke


@pytest.fixture
def phases(monkeypatch):
    shown, showing = {}, Display.showing

    def spy(display, phase):
        shown[phase.description] = phase
        return showing(display, phase)

    monkeypatch.setattr(Display, "showing", spy)
    return lambda *names: [(shown[name].done, shown[name].total) for name in names]


def test_evaluation_and_generation_count_to_their_totals(phases):
    run = rlkernel.run("pcgrl/zelda", TINY | {"env.width": 4, "env.height": 4})
    assert phases("Greedy search", "Beam search", "Playing episodes") == [(4, 4)] * 3
    rlkernel_pcgrl.generate(run.path, 3, raw=True)
    assert phases("Generating levels") == [(3, 3)]


def test_search_and_check_count_their_levels(phases):
    rlkernel_pcgrl.write_levels(rlkernel_pcgrl.generate_by_search("zelda", 2), Path("a.txt"))
    invoke("pcgrl", "check", "a.txt", "a.txt", "--game", "zelda")
    assert phases("Generating levels", "Checking levels") == [(2, 2), (4, 4)]


def test_search_stops_at_the_level_that_fills_the_request(monkeypatch):
    searched, beam = [], search.beam
    monkeypatch.setattr(search, "beam", lambda s, width: searched.append(len(s)) or beam(s, width))
    (level,) = rlkernel_pcgrl.generate_by_search("zelda", 1)
    assert level.meets_every_goal
    assert searched == [1]


def test_the_progress_line_shows_the_return_of_an_env_with_its_own_reward(capsys):
    run = rlkernel.run("pcgrl/cartpole", TINY | {"trainer.n_steps": 64, "evaluate": False})
    assert f"return {run.metrics()['episodes/reward'].value[-1]:.4g}" in capsys.readouterr().err


@pytest.mark.slow
def test_compiling_is_named_and_does_not_count_against_the_time_limit(monkeypatch):
    clock, shown, beam = [0.0], [], search.beam
    monkeypatch.setattr(deadline, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    showing = Display.showing
    phases = []
    monkeypatch.setattr(Display, "showing", lambda d, p: phases.append(p) or showing(d, p))

    def wait():
        """Does nothing, and takes an hour to compile."""

    @numba.extending.overload(wait)
    def _():
        clock[0] += 3600
        shown.append(next(each for each in phases if each._alone).description)
        return lambda: None

    kernel = numba.njit(lambda: wait())
    monkeypatch.setattr(search, "beam", lambda start, width: kernel() or beam(start, width))
    assert len(rlkernel_pcgrl.generate_by_search("zelda", 2, minutes=1)) == 2
    assert set(shown) == {"Compiling the game's rules (first use only)"}
