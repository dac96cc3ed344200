"""Runs as earlier releases stored them. These files are never made again."""

import json
import tarfile
from pathlib import Path

import pytest

import rlkernel
from rlkernel.testing import repeatable_metrics
from tests.support import invoke
from tools.jobs import STATEFUL_JOBS
from tools.store_runs import archive_name

STORED = sorted(Path(__file__).with_name("stored").glob("*.tar.xz"))
TIMED = {"ms per level", "ms per verified level", "verified levels per second"}
EDITED = {"playable", "style distance", "edits"}


def test_each_trainer_has_a_run_stored_in_todays_format():
    assert {*map(archive_name, STATEFUL_JOBS)} <= {archive.name for archive in STORED}


@pytest.mark.parametrize("archive", STORED, ids=lambda archive: archive.name)
@pytest.mark.slow
def test_a_stored_run_is_read_evaluated_reported_and_extended(archive):
    with tarfile.open(archive) as opened:
        opened.extractall(filter="data")
    run = rlkernel.RunDirectory("run")
    assert run.status() == "finished"
    assert json.dumps(repeatable_metrics(run)) == Path("metrics.json").read_text()
    found = {(each.system, each.measure): each.value for each in rlkernel.evaluate(run)}
    stored = {(each.system, each.measure): each.value for each in run.results()}
    stored = {key: value for key, value in stored.items() if key[1] not in TIMED}
    if "styled" in archive.name:  # It stored the weighted sum of its rewards as "return".
        found |= {(system, "return"): found.get((system, "reward total")) for system, _ in found}
        if not any(row.measure == "verified levels per second" for row in run.results()):
            # Its search was another, and it drew other actions for all rows but the rewards.
            stored = {k: v for k, v in stored.items() if k[1] not in EDITED or k[0] == "WFC alone"}
    if archive.name == "format-2-rooms-v3.tar.xz":  # Its search was another.
        stored = {key: value for key, value in stored.items() if "search" not in key[0]}
    # The tolerance is for another processor's rounding.
    assert {key: found.get(key) for key in stored} == pytest.approx(stored, rel=1e-3, abs=1e-4)
    assert invoke("report", "run", "--out", "report.html").exit_code == 0
    rlkernel.resume(run, {"stop.updates": 5}, quiet=True)
    assert [event["step"] for event in run.events() if event["event"] == "start"] == [0, 4]
    assert run.metrics()["steps"].step.tolist() == [1, 2, 3, 4, 5]
