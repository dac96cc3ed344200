"""What the commands say of a finished run: that training helped, did not, or was not tested."""

import json
import re
from pathlib import Path

import pytest

import rlkernel
from rlkernel.console import display
from rlkernel_monitoring.runs.summary import read_each
from tests.monitoring.workloads import train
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

    with display.Display(quiet=True).active() as shown:
        seen, _ = read_each(map(Path, "aba"), progress_so_far)
    assert seen == [("Reading runs", 0, 2), ("Reading runs", 1, 2)]
