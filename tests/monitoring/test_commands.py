import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import rlkernel
from rlkernel_monitoring import MetricsTracker
from tests import toy
from tests.monitoring.workloads import train
from tests.support import command, invoke


def rows(*arguments):
    return json.loads(invoke(*arguments, "--json").stdout)


def test_runs_lists_finished_live_and_killed_runs_and_passes_over_a_damaged_one():
    finished = train("runs/deep/finished")
    with rlkernel.RunWriter.create("runs/killed", "killed") as writer:
        writer.journal.write("validation/score", 0.5, 7)
    (train("runs/damaged").path / "run.json").write_text('{"format": 1, "summary": 3}')
    with MetricsTracker("runs/live"):
        listed = {Path(row["path"]).name: row for row in rows("runs")}
        table = invoke("runs")
    statuses = {name: row["status"] for name, row in listed.items()}
    assert statuses == {"finished": "finished", "killed": "killed", "live": "running"}
    assert (listed["killed"]["updates"], listed["killed"]["value"]) == (7, 0.5)
    assert f"reward {finished.results()[1]}" in table.stdout
    assert "run.json is damaged" in table.stderr


def test_a_group_is_one_config_with_students_interval_across_its_seeds():
    seeds = [train(f"runs/{seed}", f"seed={seed}").results()[1].value for seed in range(3)]
    train("runs/repeat", "seed=0", "name=again")
    train("runs/slow", "trainer.lr=0.01")
    by_config = {row["config"]: row for row in rows("runs", "--group")}
    usual, slow = by_config["toy trainer.lr=0.1"], by_config["toy trainer.lr=0.01"]
    reach = 4.303 * np.std(seeds, ddof=1) / 3**0.5
    assert (usual["runs"], usual["seeds"], slow["seeds"], slow["low"]) == (4, 3, 1, None)
    interval = [usual[key] - np.mean(seeds) for key in ("low", "value", "high")]
    assert interval == pytest.approx([-reach, 0, reach])
    table = csv.DictReader(io.StringIO(invoke("runs", "--group", "--csv").stdout))
    assert {float(row["value"]) for row in table} == {usual["value"], slow["value"]}


def test_a_term_that_only_some_configs_have_labels_them_by_its_weight():
    train("runs/without")
    train("runs/with", {"rewards.far": {"use": toy.use("Near"), "goal": 9}})
    labels = {row["config"] for row in rows("runs", "--group")}
    assert labels == {"toy rewards.far.weight=null", "toy rewards.far.weight=1.0"}


def test_metrics_gives_statistics_of_all_points_or_the_last():
    values = train().metrics()["point"].value
    for window, part in [([], values), (["--window", 5], values[-5:])]:
        figures = [len(part), part.mean(), part.std(), part.min(), part.max(), part[-1]]
        expected = dict(zip(["count", "mean", "std", "min", "max", "latest"], figures, strict=True))
        assert rows("metrics", "run", *window)["point"] == pytest.approx(expected)
    table = invoke("metrics", "run", "-m", "Rewards/*").stdout.splitlines()
    assert [line.split()[:2] for line in table[2:]] == [
        ["rewards/near", "20"],
        ["rewards/total", "20"],
    ]


def test_exports_hold_every_point_exactly():
    series = train().metrics()["point"]
    points = list(zip(series.step.tolist(), series.value.tolist(), strict=True))
    as_json = json.loads(invoke("metrics", "run", "--export", "json").stdout)
    assert as_json["point"] == [{"step": step, "value": value} for step, value in points]
    as_csv = csv.DictReader(io.StringIO(invoke("metrics", "run", "--export", "CSV").stdout))
    assert [(int(r["step"]), float(r["value"])) for r in as_csv if r["name"] == "point"] == points


def test_names_become_neither_formulas_nor_commands_to_the_terminal():
    with rlkernel.RunWriter.create("runs/odd", "@[red]\x1b[2J") as writer:
        writer.journal.write("=1+1", -2, 0)
    assert "\n'=1+1,0,-2.0," in invoke("metrics", "runs/odd", "--export", "csv").stdout
    assert ",'@[red]" in invoke("runs", "--csv").stdout
    assert r"@[red]\x1b[2J" in invoke("runs").stdout
    assert r"@[red]\x1b[2J" in invoke("watch", "runs/odd").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("runs nowhere", "there is no folder nowhere"),
        ("metrics nowhere", "does not exist"),
        ("metrics run -m pont", "did you mean 'point'"),
        ("metrics run --window 0", "not in the range"),
        ("metrics run --json --export csv", "choose one"),
        ("watch .", "has no run.json"),
        ("report nowhere", "does not exist"),
        ("report run --out report.pdf", "a .html or a .png"),
        ("report run --out run/run.json/report.html", "cannot write"),
    ],
)
def test_a_mistake_exits_2_with_its_cause(arguments, cause):
    train("run", "stop.updates=1")
    result = invoke(*arguments.split())
    assert result.exit_code == 2
    assert cause in result.stderr


def test_watch_shows_progress_and_metrics_and_changes_no_file():
    run = train(observers={"ask": {"use": toy.use("Ask"), "action": "stop", "at": 15}})
    before = {file: file.read_bytes() for file in run.path.rglob("*") if file.is_file()}
    view = invoke("watch", "run").stdout
    assert "75% update 15" in view
    assert "the test asked" in view
    [steps] = [line.split() for line in view.splitlines() if line.startswith("steps")]
    assert steps == ["steps", "240", "16", "240", "▁▁▂▂▃▃▄▄▅▆▆▇▇██"]
    assert before == {file: file.read_bytes() for file in run.path.rglob("*") if file.is_file()}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_watch_follows_a_live_run_through_a_rewind_until_it_ends():
    screen, terminal = os.openpty()

    def wait_for(text):
        seen = b""
        while text.encode() not in seen:
            seen += os.read(screen, 1 << 16)  # Fails once the command has ended.
        return seen.decode(errors="replace")

    with MetricsTracker("logs") as tracker:
        tracker.log_metric("first", 111)
        watching = subprocess.Popen(
            command("watch", "logs", "--every", 0.1),
            stdout=terminal,
            env=os.environ | {"TERM": "xterm", "COLUMNS": "100", "LINES": "30"},
        )
        os.close(terminal)
        assert "running" in wait_for("111")
        tracker.reset()
        tracker.log_metric("second", 222)
        assert "first" not in wait_for("222").rpartition("running")[2]
    wait_for("finished")
    assert watching.wait(timeout=30) == 0
    os.close(screen)
