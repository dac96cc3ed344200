"""What is made for sharing holds no absolute path of the user's."""

import sys
import zipfile
from pathlib import Path

import pytest

from rlkernel.testing import tiny_run
from tests.support import ROOT, invoke
from tools.jobs import STATEFUL_JOBS


def contents(file):
    if not zipfile.is_zipfile(file):
        return file.read_bytes()
    with zipfile.ZipFile(file) as archive:
        return b"".join(map(archive.read, archive.namelist()))


@pytest.mark.slow
@pytest.mark.parametrize("job", STATEFUL_JOBS)
def test_neither_a_runs_artifacts_nor_its_report_hold_a_path(job, tmp_path):
    run = tiny_run(job, tmp_path, {"stop.updates": 1})
    assert invoke("report", run.path, "--out", "report.html").exit_code == 0
    files = [file for file in (run.path / "artifacts").rglob("*") if file.is_file()]
    assert files
    paths = [str(each).encode() for each in (tmp_path, ROOT, sys.prefix)]
    leaking = [f for f in [*files, Path("report.html")] if any(p in contents(f) for p in paths)]
    assert leaking == []
