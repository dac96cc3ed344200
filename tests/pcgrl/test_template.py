"""`rlkernel new reward NAME --for levels` writes a reward that works as it stands."""

import runpy

import pytest

import rlkernel
from tests.pcgrl.evaluation.test_closing_table import SMALL, table
from tests.support import invoke


@pytest.mark.slow
def test_it_passes_its_own_tests_and_is_learned(monkeypatch):
    assert invoke("new", "reward", "masonry", "--for", "levels").exit_code == 0
    monkeypatch.syspath_prepend("masonry")
    own = runpy.run_path("masonry/tests/test_masonry.py")
    own["test_it_keeps_the_contract"]()
    own["test_walls_pay_until_there_are_enough"]()
    alone = {"rewards": {"masonry": {"use": "rlkernel_masonry:score"}}}
    longer = {"stop.updates": 20, "trainer.n_envs": 32, "trainer.episodes": 100}
    run = rlkernel.run("pcgrl/zelda", [SMALL, alone, longer])
    assert table(run)["change from untrained", "reward masonry"].low > 0
