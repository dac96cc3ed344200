"""What the report ranks by, and what it and a sweep say of the lead."""

import re
from pathlib import Path

import pytest

from rlkernel_monitoring import MetricsTracker
from rlkernel_monitoring.report.comparison import compare
from rlkernel_monitoring.report.run_data import RunData
from rlkernel_monitoring.runs.comparability import varied_cases, varied_objective
from rlkernel_monitoring.runs.summary import find
from tests.monitoring.workloads import edit_record, mark_as_sweep, train, use
from tests.support import invoke


def compared():
    return compare([RunData.for_png(path) for path in find(Path("runs"))])


def ranked():
    return [(config.standing.rank, config.name) for config in compared().configs]


def said_of_lead():
    return "".join(getattr(part, "name", part) for part in compared().lead)


def scored(rate, values, better="higher"):
    """Runs of one config, with these test results for its seeds."""
    for seed, value in enumerate(values):
        run = train(f"runs/{rate}-{seed}", {"seed": seed, "trainer.lr": rate})
        result = {"system": "trained", "measure": "errors", "value": value, "better": better}
        edit_record(run.path, summary=run.record()["summary"] | {"results": [result]})


@pytest.mark.parametrize(
    ("better", "rival", "lead"),
    [
        ("higher", [1, 2], "lr=0.01 leads beyond the seeds' spread"),
        ("higher", [1, 3], "The lead of lr=0.01 over lr=0.1 is within the seeds' spread"),
        ("lower", [1, 2], "lr=0.1 leads beyond the seeds' spread"),
        ("lower", [1, 3.5], "The lead of lr=0.1 over lr=0.01 is within the seeds' spread"),
    ],
)
def test_a_lead_is_within_the_spread_if_a_rivals_seed_reaches_the_winners(better, rival, lead):
    scored(0.01, [3, 4], better=better), scored(0.1, rival, better=better)
    assert said_of_lead().startswith(lead)


@pytest.mark.parametrize(("winner", "rival"), [([9], [1]), ([9], [1, 2]), ([8, 9], [1])])
def test_one_seed_cannot_show_a_lead(winner, rival):
    scored(0.01, winner), scored(0.1, rival)
    assert "one seed cannot show" in said_of_lead()


def test_configs_that_were_tested_on_different_cases_are_not_ranked():
    for name, words in {
        "a": range(20),
        "b": range(30),
        "c": range(50, 57),
        "d": range(60, 69),
    }.items():
        Path(f"{name}.txt").write_text(" ".join(map(str, words)), "utf-8")
    train("runs/a", trainer=use("Reader", data="a.txt", test_data="c.txt"))
    train("runs/b", trainer=use("Reader", data="b.txt", test_data="c.txt"))
    assert [rank for rank, _ in ranked()] == [1, 2]

    Path("d.txt").replace("c.txt")
    train("runs/c", trainer=use("Reader", data="a.txt", test_data="c.txt", lr=0.01))
    assert [rank for rank, _ in ranked()] == [None] * 3
    invoke("report", "runs")
    page = Path("report.html").read_text("utf-8")
    assert "they were tested on different cases" in page
    assert re.findall(r'data-label="test cases"[^>]*>(\d+)', page) == ["7", "7", "9"]


def test_runs_with_no_stored_split_are_told_apart_by_their_data():
    train("runs/a", trainer=use("Reader", data="a.txt"))
    train("runs/b", trainer=use("Reader", data="b.txt"))
    assert compared().varied_tests == ["trainer.data"]


@pytest.mark.parametrize("in_sweep", [False, True])
def test_runs_of_an_edited_reward_are_neither_averaged_nor_ranked(in_sweep):
    for seed in range(2):
        Path("reward.py").write_text(f"def near(batch): return {seed}", "utf-8")
        train(f"runs/{seed}", f"seed={seed}", rewards={"near": {"use": "reward.py:near"}})
    if in_sweep:
        mark_as_sweep("runs")
    assert ranked() == [(None, "0"), (None, "1")]


@pytest.mark.parametrize(
    ("key", "fixed", "cases", "objective"),
    [
        ("env.game.use", {}, True, True),
        ("env.targets.path.low", {}, True, True),
        ("trainer.modules.ethics.data", {}, True, True),
        ("trainer.validation_share", {}, True, False),
        ("env.max_steps", {}, False, True),
        ("env.representation", {}, False, False),
        ("trainer.beta", {}, False, True),
        ("trainer.algorithm", {}, False, True),
        ("trainer.algorithm", {"env.use": "gymnasium"}, False, False),
        ("trainer.model.width", {}, False, False),
    ],
)
def test_an_option_is_known_to_change_the_cases_or_the_objective(key, fixed, cases, objective):
    configs = [fixed | {key: value} for value in (1, 2)]
    assert (bool(varied_cases(configs)), bool(varied_objective(configs))) == (cases, objective)


def test_a_sweep_is_ranked_by_validation_whatever_the_test_set_says():
    scored(0.01, [9]), scored(0.1, [1])
    assert ranked() == [(1, "lr=0.01"), (2, "lr=0.1")]
    mark_as_sweep("runs")
    assert ranked() == [(1, "lr=0.1"), (2, "lr=0.01")]


def test_a_trial_does_not_win_because_a_seed_failed():
    scored(0.01, [0, 0]), scored(0.1, [0, 0]), mark_as_sweep("runs", seeds=2)
    edit_record(Path("runs/0.1-1"), status="failed", summary={})
    assert ranked() == [(1, "lr=0.01"), (2, "lr=0.1")]


def test_untested_runs_are_ranked_by_validation_unless_their_rewards_differ():
    scored(0.01, [9]), train("runs/untested", "evaluate=false")
    assert ranked() == [(1, "lr=0.1"), (2, "lr=0.01")]
    train("runs/weighted", "evaluate=false", "rewards.near.weight=0.001")
    assert [rank for rank, _ in ranked()] == [None] * 3
    invoke("report", "runs")
    assert "are not ranked" in Path("report.html").read_text("utf-8")


def test_a_trackers_runs_are_ranked_by_their_latest_loss():
    for name, losses in [("a", [0, 2]), ("b", [3, 1])]:
        with MetricsTracker(f"runs/{name}") as tracker:
            for loss in losses:
                tracker.log_metric("loss", loss)
    assert ranked() == [(1, "b"), (2, "a")]


def test_a_damaged_plan_does_not_stop_the_report():
    train("runs/a")
    Path("runs/sweep.json").write_text('{"seeds": "many"}', "utf-8")
    assert invoke("report", "runs").exit_code == 0


def test_a_name_leaves_out_a_setting_that_is_not_set():
    train("runs/a", {"stop.updates": 5})
    train("runs/b", {"stop.updates": 10, "stop.minutes": 9.5})
    assert {name for _, name in ranked()} == {"updates=5", "updates=10 minutes=9.5"}
