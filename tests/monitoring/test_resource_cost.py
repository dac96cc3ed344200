import json

import pytest

import rlkernel
from rlkernel.testing import repeatable_metrics
from tests import toy
from tests.monitoring.workloads import MB, WORK, bandit, events, train
from tests.support import invoke


def pull(out, *overrides):
    return rlkernel.run(bandit(), overrides, out=out, quiet=True)


def costliest(run):
    return json.loads((run.path / "costliest_actions.json").read_text())


@pytest.mark.slow
def test_charging_for_work_gives_a_policy_that_causes_less():
    free = pull("free", "rewards.resource_cost.weight=0", "stop.updates=100")
    charged = pull("charged", "rewards.resource_cost.weight=1", "stop.updates=100")
    assert free.results()[0].value > 300
    assert charged.results()[0].value < 50
    metrics = charged.metrics()
    work = metrics["resource_cost/work"].value
    assert metrics["rewards/resource_cost"].value == pytest.approx(-0.001 * work)


def test_the_report_lists_the_costliest_actions_of_recent_training_steps():
    run = pull("run", "rewards.resource_cost.recent_updates=3", "stop.updates=6")
    rows = costliest(run)["rows"]
    assert [(row["action"], row["mean"]) for row in rows] == [("2", 400), ("3", 50), ("1", 10)]
    # The validation after update 5 is not among them.
    recent_work = 64 * run.metrics()["resource_cost/work"].value[-3:].sum()
    assert sum(row["count"] * WORK[int(row["action"])] for row in rows) == recent_work
    invoke("report", "run", "--out", "run/report.html")
    row = f"<td>2</td><td>{rows[0]['count']}</td><td>400</td>"
    assert row in (run.path / "report.html").read_text()


def test_a_resumed_run_has_the_same_metrics_and_costliest_actions():
    whole = pull("whole", "rewards.resource_cost={}")
    stop = {"observers.ask": {"use": toy.use("Ask"), "action": "stop", "at": 12}}
    halves = pull("halves", "rewards.resource_cost={}", stop)
    rlkernel.resume(halves, trust=True, quiet=True)
    assert repeatable_metrics(halves) == repeatable_metrics(whole)
    assert costliest(halves) == costliest(whole)


def test_a_batch_that_reports_no_work_is_refused_by_name():
    with pytest.raises(rlkernel.InputError, match="PullBatch reports no work"):
        pull("run", "rewards.resource_cost={}", "trainer.reports_work=false")


def test_load_charges_each_point_over_its_thresholds(container, driver, cuda):
    files = {"memory.max": 100 * MB, "memory.current": 98 * MB, "memory.stat": ""}
    container("0::/\n", files | {"cpu.max": "100 100000", "cpu.stat": "usage_usec 0"})
    run = train("run", "rewards.resource_cost.form=load", "trainer.pause=0.04")
    last = {name: series.value[-1] for name, series in run.metrics().items()}
    parts = [last[f"resource_cost/{part}"] for part in ("ram", "cpu", "gpu")]
    assert parts == pytest.approx([0.2 * (98 - 78), 0.1 * (100 - 70), 0.1 * (80 - 70)])
    assert last["rewards/resource_cost"] == pytest.approx(-sum(parts))
    assert len(events(run, "unrepeatable")) == 1


def test_load_under_the_thresholds_is_free():
    thresholds = {"form": "load", "ram_over": 100, "cpu_over": 100}
    run = train("run", {"rewards.resource_cost": thresholds})
    assert not run.metrics()["rewards/resource_cost"].value.any()
