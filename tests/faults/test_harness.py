"""A short, seeded turn of ``python -m benchmarks.faults`` for each trainer."""

import re
import subprocess
import sys

import pytest

from tests.support import ROOT
from tools.jobs import TRAINER_JOBS

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def table():
    command = [sys.executable, "-m", "benchmarks.faults", "--kills=5", "--mishaps=3"]
    ended = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    rows = (re.split(r"\s{2,}", line.strip()) for line in ended.stdout.splitlines()[2:])
    return {name: cells for name, *cells in rows}


def test_no_killed_run_is_lost(table):
    kills = [int(cell) for name, cells in table.items() if "kills" in name for cell in cells]
    assert sum(kills) == 5 * len(TRAINER_JOBS)
    assert table["runs lost"] == ["0"] * len(TRAINER_JOBS)


def test_some_kill_lands_in_every_phase(table):
    assert [name for name, cells in table.items() if "kills" in name and set(cells) == {"0"}] == []


def test_no_mistreated_run_is_lost(table):
    assert sum(cells.count("whole") for cells in table.values()) == 3 * len(TRAINER_JOBS)
