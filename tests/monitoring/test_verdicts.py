"""What the commands say of a finished run: that training helped, did not, or was not tested."""

import json
import re
from pathlib import Path

import attrs
import pytest

import rlkernel
from rlkernel.console import display
from rlkernel_monitoring.runs.summary import read_each
from tests.monitoring.workloads import edit_results, toy_file, train
from tests.support import invoke

DOWNHILL = "trainer.lr=-0.01"
NO_HELP = "Training did not help"


def report():
    """The report's results section, and the name of each row in its tables."""
    assert invoke("report", "runs").exit_code == 0
    page = Path("report.html").read_text("utf-8")
    section = re.search(r'<section id="results".*?</section>', page, re.S)[0]
    return section, re.findall(r"<td>([^<]+)</td>", section)


def listed(*options):
    return json.loads(invoke("runs", "--json", *options).stdout)


def test_the_verdict_is_in_the_report_in_watch_and_in_the_listing():
    verdict = train("runs/a").verdict()
    assert verdict == "Verdict on reward: better than untrained."
    section, systems = report()
    assert verdict in section
    assert systems[:2] == ["untrained", "trained"]
    assert verdict in invoke("watch", "runs/a").stdout
    assert listed()[0]["verdict"] == verdict


def test_a_run_whose_best_checkpoint_is_update_0_is_never_called_trained():
    train("runs/a", DOWNHILL)
    section, systems = report()
    assert NO_HELP in section
    assert systems[:2] == ["untrained", "update 0"]
    assert NO_HELP in invoke("watch", "runs/a").stdout
    assert "update 0: training did not help" in invoke("runs").stdout
    assert ", update 0" in invoke("runs", "--group").stdout
    assert listed()[0]["best_update"] == 0


def test_a_seed_at_update_0_stays_in_the_mean_and_is_counted():
    good, bad = train("runs/good"), train("runs/bad", "seed=1", DOWNHILL)
    config = bad.path / "config.yaml"  # As if the seed alone had made it fail.
    config.write_text(config.read_text("utf-8").replace("lr: -0.01", "lr: 0.1"), "utf-8")
    [group] = listed("--group")
    assert (group["seeds"], group["at_update_0"]) == (2, 1)
    assert group["value"] == pytest.approx((good.results()[1].value + bad.results()[1].value) / 2)
    assert report()[1][1] == "exported (1 of 2 at update 0)"


@pytest.mark.parametrize(
    ("changes", "half_width", "verdict"),
    [
        ([1, 2], 0.1, "no clear change from untrained"),
        ([1, 1.01], 0.1, "better than untrained"),
        ([1, 1], 0.1, "better than untrained"),
        ([1, 1], 2, "no clear change from untrained"),
    ],
)
def test_a_row_of_seeds_has_the_verdict_of_the_interval_it_shows(changes, half_width, verdict):
    for seed, change in enumerate(changes):
        values = {"untrained": 0, "trained": change, "change from untrained": change}
        results = [
            rlkernel.Result(
                system, "reward", value, value - half_width, value + half_width, better="higher"
            )
            for system, value in values.items()
        ]
        edit_results(train(f"runs/{seed}", f"seed={seed}"), results)
    section, _ = report()
    assert re.search(r'class="verdict"[^>]*>([^<]*)', section)[1] == f"{verdict}."
    assert re.findall("Verdict on reward: (.*?)<", section) == [f"{verdict}."]
    low = re.search(r"change from untrained</td>.*?\((-?[\d.]+)", section, re.S)[1]
    assert (float(low) > 0) == verdict.startswith("better")


def test_results_on_training_cases_are_never_called_a_test():
    for name, change in [("a", "seed=0"), ("b", "seed=1"), ("c", "trainer.lr=0.01")]:
        run = train(f"runs/{name}", change)
        edit_results(run, [attrs.evolve(row, held_out=False) for row in run.results()])
    section, _ = report()
    assert not re.search(r"(?i)\btest\b|held.out", section)
    assert "Training cases" in section
    for command in ["runs", "runs --group", "watch runs/a"]:
        assert "on training cases" in invoke(*command.split()).stdout
    assert {row["held_out"] for row in [*listed(), *listed("--group")]} == {False}


def test_a_run_that_skipped_its_evaluation_says_so_until_it_is_evaluated():
    run = train("runs/a", "evaluate=false")
    section, systems = report()
    assert ("Not evaluated" in section, systems) == (True, [])
    assert "Not evaluated" in invoke("watch", "runs/a").stdout
    assert ", not evaluated" in invoke("runs").stdout
    assert "no test results" in invoke("runs", "--group").stdout

    train("runs/b", "seed=1")
    [group] = listed("--group")
    assert (group["runs"], group["seeds"]) == (2, 1)
    rlkernel.resume(run, ["evaluate=true"], trust=True, quiet=True)
    assert listed("--group")[0]["seeds"] == 2
    assert "Not evaluated" not in report()[0]


def test_without_results_the_headline_is_the_exported_models_score_and_not_the_last():
    scores = train("runs/a", "evaluate=false", DOWNHILL).metrics()["validation/score"].value
    [row] = listed()
    assert (row["measure"], row["value"]) == ("validation/score", scores[0])
    assert scores[0] > scores[-1]
    assert "update 0: training did not help, not evaluated" in invoke("runs").stdout


def test_reading_many_runs_counts_towards_a_total():
    def progress_so_far(_path):
        [phase] = shown._phases
        return phase.description, phase.done, phase.total

    with (shown := display.Display(quiet=True)).active():
        seen, _ = read_each(map(Path, "aba"), progress_so_far)
    assert seen == [("Reading runs", 0, 2), ("Reading runs", 1, 2)]


def test_one_seed_that_fails_a_check_fails_its_config_wherever_it_is_shown():
    run, _ = train("runs/a"), train("runs/b", "seed=1")
    check = rlkernel.Result("trained", "falls", 0.5, percent=True, failure="fell over")
    edit_results(run, [*run.results(), check])
    assert "The model fell over (falls 50.0%)" in invoke("watch", "runs/a").stdout
    assert invoke("runs").stdout.count(", fell over") == 1
    assert ", fell over in 1 of 2 runs" in invoke("runs", "--group").stdout
    verdict = listed("--group")[0]["verdict"]
    assert verdict.startswith("Verdict: failed. The model fell over in 1 of 2 runs (falls 50.0%).")
    section, _ = report()
    assert f'<p class="warning">{verdict}' in section
    assert "failed its checks: it fell over in 1 of 2 runs" in section
    assert "<th>falls</th>" not in section


@pytest.mark.slow
def test_a_sweep_says_when_its_winner_fails_a_check():
    sweep = ["sweep", toy_file(), "--try", "trainer.lr=0.1", "--out", "out"]
    assert "fails its checks" not in invoke(*sweep).stdout
    run = rlkernel.RunDirectory("out/trial-000-seed-0")
    edit_results(run, [*run.results(), rlkernel.Result("trained", "falls", 3, failure="fell")])
    printed = invoke(*sweep).stdout
    assert "Verdict: failed. The model fell (falls 3)." in printed
    assert "a winner that fails its checks" in printed
