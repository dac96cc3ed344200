"""Long phases count their work, which gives the user the time left."""

from pathlib import Path

import pytest

import rlkernel
import rlkernel_pcgrl
from rlkernel.console.display import Display
from tests.pcgrl.test_training import TINY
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
