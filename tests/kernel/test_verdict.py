"""Paired comparisons, and the one line that says what a run achieved."""

import json
from pathlib import Path

import click
import numpy as np
import pytest

import rlkernel
import rlkernel.cli
from rlkernel import Result, Score
from rlkernel.evaluation.verdict import verdict
from tests import toy
from tests.support import invoke

CASES = np.random.default_rng(0).normal(0, 10, 100)
NOISE = np.tile([0.1, -0.1], 50)


def compared(better, **shifts):
    scores = {name: Score.of_mean(CASES + by, better=better) for name, by in shifts.items()}
    return rlkernel.compare("cost", scores)


@pytest.mark.parametrize(
    ("better", "shift", "words"),
    [
        ("higher", 0.1, "better than untrained; worse than the best baseline (high)"),
        ("lower", 0.1, "worse than untrained; worse than the best baseline (low)"),
        ("lower", -2, "better than untrained; better than the best baseline (low)"),
        ("higher", 1, "better than untrained; no clear change from the best baseline (high)"),
        (None, -0.1, "lower than untrained"),
    ],
)
def test_pairing_finds_a_change_far_smaller_than_the_spread_of_cases(better, shift, words):
    rows = compared(better, untrained=0, low=-1, high=1, trained=shift + NOISE)
    assert verdict(rows).startswith(f"Verdict on cost: {words}")


def test_a_paired_interval_has_the_width_that_theory_gives():
    change = compared("higher", untrained=0, trained=1 + 10 * NOISE)[-1]
    assert change.system == "change from untrained"
    assert (change.low, change.value, change.high) == pytest.approx((0.8, 1, 1.2), abs=0.025)


def test_a_baseline_that_ran_on_the_first_cases_is_compared_on_those():
    trained = Score.of_share([True] * 10 + [False] * 90)
    assert trained.change(Score.of_share([True] * 10), "change", "wins").value == 0


def test_trials_of_one_case_do_not_narrow_a_shares_interval():
    assert Score.of_share([1, 2], [4, 4]).value == 3 / 8
    perfect, plain = Score.of_share([3] * 10, [3] * 10), Score.of_share([True] * 10)
    assert perfect.result("a", "b") == plain.result("a", "b")


def test_a_handful_of_cases_decides_nothing():
    scores = {"untrained": Score.of_share([False] * 4), "trained": Score.of_share([True] * 4)}
    assert "too few cases" in verdict(rlkernel.compare("wins", scores))


def test_without_a_paired_row_the_intervals_must_not_overlap():
    rows = [Result("untrained", "reward", 0, -1, 1), Result("trained", "reward", 1.5, 0.5, 2.5)]
    assert verdict(rows) == "Verdict on reward: no clear change from untrained."


def test_the_interval_over_seeds_is_students():
    assert Result.of_seeds("a", "b", [1, 2, 3]).high == pytest.approx(2 + 4.303 / 3**0.5)


@pytest.mark.parametrize(
    ("rate", "line"),
    [(0.1, "Verdict on reward: better than untrained."), (-0.01, "Training did not help")],
)
def test_a_run_and_its_evaluation_end_with_the_verdict(rate, line):
    Path("c.yaml").write_text(json.dumps(toy.config()))
    ran = invoke("run", "c.yaml", f"trainer.lr={rate}", "--out", "run").stdout
    for printed in (ran, invoke("evaluate", "run", "--trust").stdout):
        assert line in printed
        assert (" trained" in printed.replace("\n", " ")) == (rate > 0)
    assert rlkernel.RunDirectory("run").verdict().startswith(line)


def test_the_evaluation_can_be_skipped_and_made_later():
    whole, run = rlkernel.run(toy.config()), rlkernel.run(toy.config(evaluate=False))
    assert (run.status(), run.results(), run.verdict()) == ("finished", [], None)
    assert (run.path / "artifacts/point.txt").is_file()
    assert rlkernel.evaluate(run, trust=True) == whole.results()
    assert rlkernel.resume(run, ["evaluate=true"], trust=True).results() == whole.results()


def test_each_rewards_own_scores_can_be_recorded():
    with rlkernel.load(rlkernel.run(toy.config(), ["rewards.near.weight=2"]), trust=True) as toys:
        batch = toy.PointBatch(points=np.array([1.0, 3.0]))
        with toys.run.recording_rewards() as calls:
            assert toys.run.reward(batch).tolist() == [-8, 0]
        toys.run.reward(batch)
    assert [call["near"].tolist() for call in calls] == [[-4, 0]]


def test_update_0_is_not_called_trained_in_a_run_that_has_not_finished():
    stop = {"ask": {"use": toy.use("Ask"), "action": "stop", "at": 7}}
    rlkernel.run(toy.config(observers=stop), ["trainer.lr=-0.01"], out="run")
    assert "Training did not help" in invoke("evaluate", "run", "--trust").stdout
    last = invoke("evaluate", "run", "--trust", "--checkpoint", "last").stdout
    assert "worse than untrained" in last


def test_a_wide_table_is_split_to_fit_a_terminal_with_every_figure_whole(monkeypatch, capsys):
    rows = [
        Result(f"system {a}", f"measure {b}", 10 * a + b, -1.234, 99.87)
        for a in range(7)
        for b in range(6)
    ]
    monkeypatch.setenv("COLUMNS", "70")
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    rlkernel.cli.print_results(rows)
    printed = click.unstyle(capsys.readouterr().out)
    assert all(str(row) in printed for row in rows)
    assert max(map(len, printed.splitlines())) <= 70


def test_a_failed_check_comes_first_and_the_model_is_not_called_better():
    rows = compared("lower", untrained=0, trained=NOISE - 1)
    rows += [Result("trained", "falls", 0.5, percent=True, failure="fell over")]
    rows += [Result("trained", "noise", 90, failure="screamed")]
    failed = "Verdict: failed. The model fell over (falls 50.0%) and screamed (noise 90)."
    assert verdict(rows) == f"{failed} On cost: lower than untrained."
    assert verdict(rows, step=0).startswith(f"{failed} Training did not help")
    assert verdict(rows[-2:]) == failed


def test_the_verdict_says_of_each_target_whether_it_was_met():
    rows = [Result("untrained", "depth", 0, 0, 0), Result("trained", "depth", 3, 2, 4)]
    width = Result("trained", "width", 0.59, target=[0.44, 0.56])
    assert rlkernel.verdict([*rows, width]) == (
        "Verdict on targets: 0 of 1 met. Missed: width is 0.59, outside 0.44 to 0.56. "
        "On depth: higher than untrained."
    )
    rows[1] = Result("trained", "depth", 3, target=(3, 4))
    assert rlkernel.verdict([*rows, width]) == (
        "Verdict on targets: 1 of 2 met. Missed: width is 0.59, outside 0.44 to 0.56. "
        "Met: depth is 3."
    )


def test_a_target_that_could_not_be_measured_is_missed():
    row = Result("trained", "depth", float("nan"), target=(3, 4))
    assert "0 of 1 met" in rlkernel.verdict([row])
