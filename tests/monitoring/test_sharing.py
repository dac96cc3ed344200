"""A report is made to be passed on, so it holds none of the user's folders or keys."""

import base64
import json
import re
import shutil
from pathlib import Path

import pytest

import rlkernel
from rlkernel_monitoring import MetricsTracker
from tests.monitoring.workloads import edit_record, mark_as_sweep, train, use
from tests.support import ROOT, invoke

KEY = "Zq81xTn40pLw"


def page(*runs):
    result = invoke("report", *runs)
    assert result.exit_code == 0, result.output
    return Path("report.html").read_text("utf-8")


def names(text):
    return re.findall(r'<button[^>]*><span class="name">(.*?)<', text)


def log(run, **fields):
    with (run.path / "events.jsonl").open("a", encoding="utf-8") as events:
        print(json.dumps({"level": "warning", "event": "trouble"} | fields), file=events)


@pytest.mark.parametrize("in_sweep", [False, True])
def test_no_absolute_path_is_anywhere_in_the_page(in_sweep):
    private = Path("Zoë's hush, hush (folder)").absolute()
    for name in "ab":
        trainer = use("Reader", game=str(private / name / "game.yaml"))
        run = train(private / "runs" / name, name=f"from {private}/job.yaml", trainer=trainer)
    edit_record(run.path, status="failed", reason=f"{'x' * 270} cannot read {private}/rows.jsonl")
    log(run, message=r"see C:\Users\hush\rows.csv and '/srv/hush/rows.tsv'")
    log(run, event="samples", samples=[{"completion": f"open('{private}/a/game.yaml')"}])
    (run.path / "artifacts/notes.txt").write_text(f"made from {private}/a/game.yaml", "utf-8")
    with rlkernel.RunWriter.open(run.path) as writer:
        writer.journal.write(f"loss on {private}/rows.jsonl", 1, 0)
    broken = shutil.copytree(run.path, private / "runs/broken")
    (broken / "run.json").write_text("{", "utf-8")
    if in_sweep:
        mark_as_sweep(private / "runs")
    text = page(private / "runs")
    for part in ["hush", "Zo\\u00eb", "Zoë", str(ROOT), str(Path.cwd())]:
        assert text.count(part) == 0, part
    assert sorted(names(text)) == ["game=a/game.yaml", "game=b/game.yaml"]
    assert "see rows.csv and" in text
    assert "<code>broken</code> is left out" in text


def test_runs_in_folders_of_one_name_stay_apart():
    folders = [Path(each, "logs/run").absolute() for each in "ab"]
    for folder in folders:
        with MetricsTracker(folder) as tracker:
            tracker.log_metric("steps", 1)
    assert names(page(*folders)) == ["run (1)", "run (2)"]


def test_a_picture_that_looks_like_a_path_is_embedded_whole():
    encoded = "AAA+/abc/def/AAA"
    (train().path / "artifacts/a.png").write_bytes(base64.b64decode(encoded))
    assert f'base64,{encoded}"' in page("run")


@pytest.mark.parametrize(
    "endpoint",
    [
        {"parameters": {"api_key": KEY}},
        {"parameters": {"key": KEY}},
        {"parameters": {"extra_headers": {"Authorization": f"Bearer {KEY}"}}},
        {"parameters": {"extra_headers": {"X-Pass": KEY}}},
        {"parameters": {"sources": [{"token": KEY}]}},
        {"base_url": f"https://me:{KEY}@example.com/v1"},
        {"base_url": f"https://example.com/v1?api-key={KEY}"},
    ],
)
def test_a_key_that_a_run_stored_is_not_shown(endpoint):
    harmless = {"api_key_env": "MY_VARIABLE", "max_tokens": 12345}
    run = train("runs/a", trainer=use("Reader", endpoint=endpoint | harmless))
    train("runs/b", trainer=use("Reader", endpoint=harmless))
    log(run, message=f"{'x' * 570} the server refused {KEY}")
    text = page("runs")
    assert text.count(KEY[:6]) == 0
    assert all(each in text for each in ["[hidden]", "MY_VARIABLE", "<td>12345</td>"])
    assert KEY not in invoke("runs", "--group").output
