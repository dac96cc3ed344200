import json
from pathlib import Path

import pytest

import rlkernel

GOLDEN = Path(__file__).parent / "golden"


@pytest.fixture(scope="session")
def golden():
    return lambda name: [
        json.loads(line) for line in (GOLDEN / f"{name}.jsonl").read_text().splitlines()
    ]


@pytest.fixture(scope="session")
def zelda_run(tmp_path_factory):
    """The real recipe, cut short."""
    out = tmp_path_factory.mktemp("zelda")
    return rlkernel.run("pcgrl/zelda", ["stop.updates=40", "trainer.episodes=100"], out=out)
