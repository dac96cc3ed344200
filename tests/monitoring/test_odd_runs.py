"""Runs that are damaged, or whose text is hostile, among healthy ones."""

import csv
import io
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import rlkernel
from tests.monitoring.workloads import train
from tests.support import command, invoke

LISTINGS = ["runs", "runs --group", "runs --csv", "runs --json", "report runs"]
DEEP = "[" * 100_000
ODD_VALUES = [None, True, -1, 1e308, 10**400, float("nan"), "", "\ud800", [], [1], {"a": 1}]
HOSTILE = "=1+1<script>alert(1)</script>\x1b]0;x\x07\x9b2J\r\u202e"


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    return train(tmp_path_factory.mktemp("healthy") / "run", "stop.updates=2").path


def copy(healthy, folder, **changes):
    path = shutil.copytree(healthy, Path("runs", folder))
    record = json.loads((path / "run.json").read_bytes())
    (path / "run.json").write_text(json.dumps(record | changes), "utf-8")
    return path


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("run.json", '{"format": 1, "na'),
        ("run.json", "[]"),
        ("config.yaml", "- a list"),
        ("config.yaml", "a: ["),
        ("metrics.journal", "something else"),
        ("metrics.journal", None),
        ("costliest_actions.json", "null"),
        pytest.param("costliest_actions.json", DEEP, id="deep"),
    ],
)
def test_a_broken_run_is_named_and_the_others_are_shown(healthy, file, content):
    copy(healthy, "good")
    broken = copy(healthy, "bad", summary={}) / file
    broken.unlink(missing_ok=True)
    broken.mkdir() if content is None else broken.write_text(content, "utf-8")
    listed, reported = invoke("runs"), invoke("report", "runs")
    assert (listed.exit_code, reported.exit_code) == (0, 0)
    assert "good" in listed.stdout
    assert str(broken.parent) in listed.output
    assert f"{broken.parent} is left out" in reported.stderr
    assert "bad</code> is left out" in Path("report.html").read_text("utf-8")
    alone = invoke("report", broken.parent)
    assert (alone.exit_code, file in alone.stderr) == (2, True)


def variants(value):
    """Copies of a JSON value, each with one part replaced by something odd."""
    yield from ODD_VALUES
    if isinstance(value, dict):
        yield from (value | {key: odd} for key in value for odd in variants(value[key]))
    elif isinstance(value, list):
        yield from ([odd, *value[1:]] for odd in variants(value[0]))


@pytest.mark.slow
def test_no_value_of_the_wrong_type_in_a_record_or_an_event_stops_a_listing(healthy):
    result = {"system": "trained", "measure": "m", "value": 1, "low": 0, "high": 1, "percent": True}
    record = {"format": 1, "name": "a", "status": "finished", "created": "2026-01-01T00:00:00Z"}
    record |= {"reason": "", "summary": {"updates": 2, "best_step": 2, "best_value": 1}}
    record["summary"]["results"] = [result | {"better": "higher"}, result | {"system": "untrained"}]
    event = {"event": "end", "level": "info", "message": "a", "step": 1, "timestamp": "now"}
    paths = [Path("runs", f"odd-{number}-") for number, _ in enumerate(variants(record))]
    for path, odd in zip(paths, variants(record), strict=True):
        path.mkdir(parents=True)
        (path / "run.json").write_text(json.dumps(odd), "utf-8")
    lines = "\n".join(map(json.dumps, variants(event)))
    (copy(healthy, "events") / "events.jsonl").write_text(lines, "utf-8")
    for listing in LISTINGS:
        assert invoke(*listing.split()).exit_code == 0
    listed = invoke("runs").output
    assert [path for path in paths if str(path) not in listed] == []
    assert invoke("watch", "runs/events").exit_code == 0


@pytest.mark.slow
def test_no_value_of_the_wrong_type_in_a_sample_stops_watch_or_the_report(healthy):
    sample = {"prompt": "a", "completion": "b", "reward": 1, "rewards": {"exact": 1}}
    events = variants({"event": "samples", "step": 1, "samples": [sample]})
    for number, event in enumerate(events):
        path = Path("runs", str(number))
        path.mkdir(parents=True)
        shutil.copy(healthy / "run.json", path)
        (path / "events.jsonl").write_text(json.dumps(event), "utf-8")
        assert invoke("watch", path).exit_code == 0
    reported = invoke("report", "runs")
    assert (reported.exit_code, "left out" in reported.output) == (0, False)


def test_a_runs_text_is_text_in_every_output(healthy):
    systems = [HOSTILE, "untrained", "trained"]  # With all three, the verdict quotes them too.
    results = [{"system": system, "measure": HOSTILE, "value": 1} for system in systems]
    fields = {"name": HOSTILE, "status": HOSTILE, "reason": HOSTILE}
    path = copy(healthy, "odd", **fields, summary={"results": results})
    (path / "events.jsonl").write_text(json.dumps({"event": HOSTILE, "message": HOSTILE}), "utf-8")
    (path / "config.yaml").write_text(json.dumps({HOSTILE: HOSTILE}), "utf-8")
    (path / "artifacts").mkdir(exist_ok=True)
    (path / "artifacts/notes.txt").write_text(HOSTILE, "utf-8")
    copy(healthy, "bad", created=HOSTILE)
    commands = [*LISTINGS, "runs --group --csv", "watch runs/odd", "watch runs/bad"]
    outputs = [invoke(*each.split()).output for each in commands]
    page = Path("report.html").read_text("utf-8")
    for text in [*outputs, re.sub(r"<script>[^a].*?</script>", "", page, flags=re.S)]:
        assert "alert(1)" in text
        assert not set("\x1b\x07\x9b\r\u202e") & set(text)
    assert "<script>alert" not in page
    assert json.loads(invoke("runs", "--json").stdout)[0]["name"] == HOSTILE


@pytest.mark.parametrize("name", ["=1+1", " +1", "\t-1", "\N{FULLWIDTH EQUALS SIGN}1", "@a"])
def test_no_cell_is_a_formula(healthy, name):
    copy(healthy, "odd", name=name)
    (row,) = csv.DictReader(io.StringIO(invoke("runs", "--csv").stdout))
    assert row["name"] == "'" + rlkernel.printable(name)


@pytest.mark.slow
@pytest.mark.parametrize("arguments", ["runs --csv", "watch runs/odd"])
def test_redirected_output_is_utf8_whatever_the_code_page(healthy, arguments):
    copy(healthy, "odd", name="迷路")
    settings = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(command(*arguments.split()), env=settings, capture_output=True)
    assert (done.returncode, "迷路" in done.stdout.decode()) == (0, True)
