import json
import re
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread

import rlkernel
from tests import toy
from tests.monitoring.workloads import train, use
from tests.support import invoke


def page(*arguments):
    result = invoke("report", *arguments, "--out", "out/report.html")
    assert result.exit_code == 0, result.output
    return Path("out/report.html").read_text()


def lines(*arguments):
    """The lines of a page's first chart."""
    return json.loads(re.search(r'id="lines">(.*?)</script>', page(*arguments))[1])[0]


def test_seeds_of_one_config_are_a_mean_and_a_band():
    seeds = [train(f"runs/{seed}", f"seed={seed}").metrics()["point"].value for seed in range(3)]
    train("runs/slow", "trainer.lr=0.01")
    band, single = lines("runs", "-m", "point")
    assert (band["label"], single["label"]) == ("lr=0.1", "lr=0.01")
    assert [seed["label"] for seed in band["seeds"]] == [f"lr=0.1, seed {n}" for n in range(3)]
    for name, reduce in [("mean", np.mean), ("low", np.min), ("high", np.max)]:
        assert band[name] == pytest.approx(reduce(seeds, axis=0), rel=1e-6)
    assert band["x"]["step"] == list(range(16, 321, 16))
    assert "low" not in single


def test_a_seed_that_ended_early_leaves_the_mean_to_the_others():
    whole = train("runs/whole").metrics()["point"].value
    stop = {"observers.ask": {"use": toy.use("Ask"), "action": "stop", "at": 10}}
    train("runs/cut", "seed=1", stop)
    [band] = lines("runs", "-m", "point")
    assert band["mean"][10:] == pytest.approx(whole[10:], rel=1e-6)


def test_a_mean_is_of_the_seeds_that_recorded_the_metric_at_that_update():
    for seed, points in enumerate([{0: 0, 1: 1, 2: 2}, {0: 10, 2: 30}]):
        with rlkernel.RunWriter.open(train(f"gaps/{seed}", f"seed={seed}").path) as writer:
            for step, value in points.items():
                writer.journal.write("rare", value, step)
    [line] = lines("gaps", "-m", "rare")
    assert (line["mean"], line["high"], line["counts"]) == ([5, 1, 16], [10, 1, 30], [2, 1, 2])


def test_seeds_that_were_downsampled_differently_still_share_a_mean():
    for seed, length in enumerate([3000, 9000]):
        with rlkernel.RunWriter.open(train(f"runs/{seed}", f"seed={seed}").path) as writer:
            for step in range(length):
                writer.journal.write("long", seed, step)
    [line] = lines("runs", "-m", "long")
    means = dict(zip(line["x"]["update"], line["mean"], strict=True))
    assert {mean for update, mean in means.items() if update < 2990} == {0.5}
    assert {mean for update, mean in means.items() if update > 3020} == {1}


@pytest.mark.parametrize("reported", ["run", "other"])
def test_a_report_replaces_an_earlier_one_but_no_file_of_a_run(reported):
    train("other"), Path("map.png").write_text("drawn", "utf-8")
    (train(trainer=use("Reader", data="map.png")).path / "artifacts/a.png").write_text("drawn")
    for out in ["run/artifacts/a.png", *["map.png"] * (reported == "run")]:
        refused = invoke("report", reported, "--out", out)
        assert (refused.exit_code, "never replaced" in refused.stderr) == (2, True)
        assert Path(out).read_text("utf-8") == "drawn"
    assert [invoke("report", reported, "--out", "run/r.html").exit_code for _ in "ab"] == [0, 0]


def test_runs_that_repeat_a_seed_are_told_apart():
    train("a"), train("b")
    assert [line["label"] for line in lines("a", "b", "a")] == ["a", "b"]


def test_downsampling_keeps_spikes_and_counts_what_is_not_finite():
    with rlkernel.RunWriter.create("run", "long") as writer:
        for step in range(200_000):
            writer.journal.write("loss", {77_777: 9e3, 155_555: -5, 9: np.nan}.get(step, 1), step)
    [line] = lines("run")
    assert len(line["mean"]) <= 1024
    assert (min(line["low"]), max(line["high"])) == (-5, 9e3)
    assert line["x"]["update"][np.argmax(line["high"])] == pytest.approx(77_777, abs=256)
    assert "1 NaN or infinite" in page("run")


def test_the_time_between_a_kill_and_a_resume_is_not_on_the_time_axis():
    with rlkernel.RunWriter.create("run", "resumed") as writer:
        for step, when in enumerate([101, 102, 5003, 5004], start=1):
            writer.journal.write("time/seconds", step, step, when)
            writer.journal.write("loss", 1, step, when)
    assert lines("run", "-m", "loss")[0]["x"]["time"] == [1, 2, 3, 4]


def test_nothing_outside_a_run_reaches_its_report():
    run = train()
    Path("private").mkdir()
    Path("private/diary.txt").write_text("my secret")
    (run.path / "artifacts/file.txt").symlink_to(Path("private/diary.txt").absolute())
    (run.path / "artifacts/folder").symlink_to(Path("private").absolute())
    assert "my secret" not in page("run")
    (run.path / "artifacts").rename("moved")
    (run.path / "artifacts").symlink_to(Path("private").absolute())
    assert "diary" not in page("run")


def test_a_file_too_large_for_the_page_is_listed():
    with (train().path / "artifacts/long.wav").open("wb") as file:
        file.truncate(50_000_000)
    text = page("run")
    assert "50,000 kB, too large for this page" in text
    assert len(text) < 10_000_000


def test_a_run_with_no_metric_yet_has_a_page_but_no_picture():
    with rlkernel.RunWriter.create("run", "new"):
        assert "No metric has been recorded yet" in page("run")
        assert "nothing to draw" in invoke("report", "run", "--out", "r.png").stderr


@pytest.mark.parametrize("out", ["r.html", "r.png"])
def test_a_run_that_diverged_can_be_reported(out):
    with rlkernel.RunWriter.create("run", "diverged") as writer:
        for step, value in enumerate([1, 1e150, 1.7e308, -1.7e308, np.inf, np.nan]):
            writer.journal.write("loss", value, step)
            writer.journal.write("gradient", np.nan, step)
    assert invoke("report", "run", "--out", out).stdout == f"Wrote {out}\n"
    assert "!!!!!!" in invoke("watch", "run").stdout


def test_the_picture_has_a_colour_for_each_config():
    train("runs/a", r"name=$\oops$"), train("runs/b", "trainer.lr=0.01")
    invoke("report", "runs", "--out", "Curves.PNG", "-m", "point", "--by", "time")
    red, _, blue, _ = np.moveaxis(imread("Curves.PNG")[80:], -1, 0)  # Below the legend.
    assert (blue - red > 0.4).sum() > 200
    assert (red - blue > 0.4).sum() > 200


def test_clips_from_before_and_after_training_are_paired():
    paired = ["base.wav", "before-in-noise.wav", "after-in-noise.wav", "before.wav", "after.wav"]
    folder = train().path / "artifacts"
    for name in paired:
        (folder / name).touch()
    assert invoke("report", "run", "--out", "report.html").exit_code == 0
    assert re.findall(r"<figcaption>(.*\.wav)<", Path("report.html").read_text("utf-8")) == paired
