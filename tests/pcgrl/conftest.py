import json
from pathlib import Path

import pytest

import rlkernel

GOLDEN = Path(__file__).parent / "golden"


@pytest.hookimpl(tryfirst=True)  # Before -m chooses among them.
def pytest_collection_modifyitems(items):
    for item in items:
        if "zelda_run" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def golden():
    return lambda name: [
        json.loads(line) for line in (GOLDEN / f"{name}.jsonl").read_text().splitlines()
    ]


@pytest.fixture(scope="session")
def zelda_run(tmp_path_factory):
    """The real recipe, cut short. Every test that takes it is marked slow."""
    out = tmp_path_factory.mktemp("zelda")
    return rlkernel.run("pcgrl/zelda", ["stop.updates=40", "trainer.episodes=100"], out=out)
