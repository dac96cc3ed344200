"""The monitoring manual's commands and code, run as they are printed."""

import itertools
import runpy
from pathlib import Path

import attrs
import pytest

import rlkernel
from rlkernel_monitoring.sweeps.space import Space
from tests import toy
from tests.docs.shell import commands, pages, run_page
from tests.support import DOCS, invoke, save_example

SHORT = ["stop.updates=2", "trainer.n_envs=8", "trainer.episodes=4"]


def shorten(words):
    return [*words, *SHORT] if words[0] == "run" else words


def test_every_page_with_commands_is_run_below():
    assert [page.name for page in pages("monitoring")] == ["README.md", "sweeps.md", "tracker.md"]


@pytest.mark.slow
def test_the_guide_compares_two_seeds():
    printed = "".join(each.stdout for each in run_page(DOCS / "monitoring/README.md", shorten))
    assert "Means over the evaluated seeds" in printed
    assert "zelda, seed 1" in Path("report.html").read_text("utf-8")
    assert "\nsystem/ram_percent," in Path("points.csv").read_text("utf-8")
    assert Path("curves.png").is_file()


@pytest.mark.slow
def test_the_printed_observers_each_leave_their_mark():
    save_example("monitoring/README.md", "tensorboard: {", "observers.yaml")
    observers = Path("observers.yaml").read_text("utf-8")
    Path("job.yaml").write_text(rlkernel.config(toy.config()).replace("observers: {}\n", observers))
    run = rlkernel.run("job.yaml", quiet=True)
    assert "system/ram_percent" in run.metrics()
    assert {"curves.png", "tensorboard"} <= {file.name for file in run.path.iterdir()}


@attrs.define
class SampleLogger:
    @rlkernel.hookimpl
    def on_step(self, run):
        runpy.run_path("samples.py")["log_samples"](run)


def test_watch_shows_the_printed_sample():
    save_example("monitoring/README.md", "def log_samples", "samples.py")
    rlkernel.run(toy.config(observers={"logger": {"use": SampleLogger}}), out="run", quiet=True)
    assert "prompt: What is 2 + 2? 0.9 1 -0.1 4" in " ".join(invoke("watch", "run").stdout.split())


@pytest.mark.slow
def test_the_sweeps_page_trains_and_reports():
    """Each command's settings are checked on zelda, but only the last sweep trains it."""
    *long_sweeps, report, run, last = commands(DOCS / "monitoring/sweeps.md")
    for words in long_sweeps:
        tries = [after for word, after in itertools.pairwise(words) if word == "--try"]
        assert Space.parse(words[1], [], tries).check()
    Path("job.yaml").write_text(rlkernel.config(toy.config()), "utf-8")
    save_example("monitoring/sweeps.md", "import sweep", "script.py")
    assert runpy.run_path("script.py")["result"].best.settings == {"trainer.lr": "0.1"}
    Path("runs/mine").rename("runs/search")
    assert (invoke(*report).exit_code, invoke(*run).exit_code) == (0, 0)
    assert "validation/rewards/yardstick" in invoke(*last, *SHORT, "evaluate=false").stdout


def test_the_commands_read_what_the_tracker_logged():
    save_example("monitoring/tracker.md", "with MetricsTracker", "script.py")
    runpy.run_path("script.py")
    statistics, _ = run_page(DOCS / "monitoring/tracker.md", shorten)
    assert "train/lr" in statistics.stdout
    assert 'data-status="finished">finished' in Path("mine.html").read_text("utf-8")
