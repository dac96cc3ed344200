import json
import math
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

import rlkernel
from rlkernel_monitoring import MetricsTracker
from tests.monitoring.workloads import train
from tests.support import invoke


@pytest.fixture
def tracker():
    with MetricsTracker("logs") as tracker:
        yield tracker


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_only_log_metrics_advances_the_step(tracker):
    tracker.log_metric("a", 1)
    tracker.log_metrics({"a": 2, "b": 5})
    tracker.log_metrics({"a": 3}, step=10)
    tracker.log_metric("a", 4)
    points = [(point["step"], point["value"]) for point in tracker.get_metric("a")]
    assert points == [(0, 1), (0, 2), (10, 3), (11, 4)]
    assert tracker.get_metric_names() == ["a", "b"]
    assert tracker.get_all_metrics()["b"] == [{"step": 0, "value": 5}]
    assert tracker.get_latest_value("a") == 4


def test_statistics_and_windows_keep_up_with_the_logging(tracker):
    for episode, reward in enumerate([2, 4, 4, 4, 5, 5, 7, 9]):
        tracker.log_training_metrics(episode, reward, loss=1, learning_rate=0.5, entropy=2)
        assert ("reward" in tracker.aggregate_metrics(3)) == (episode >= 2)
        assert tracker.get_metric_statistics("reward")["count"] == episode + 1
    statistics = {"count": 8, "mean": 5, "std": 2, "min": 2, "max": 9}
    assert tracker.get_metric_statistics("reward") == pytest.approx(statistics)
    means = {"reward": 7, "loss": 1, "learning_rate": 0.5, "entropy": 2}
    assert tracker.aggregate_metrics(window_size=3) == means
    assert tracker.aggregate_metrics() == {}
    summary = tracker.summary()
    assert (summary["total_steps"], summary["num_metrics"]) == (8, 4)
    assert summary["metrics"]["reward"] == pytest.approx(statistics)


def test_an_unknown_name_has_nothing(tracker):
    assert tracker.get_metric("a") == []
    assert tracker.get_latest_value("a") is None
    zeros = dict.fromkeys(["count", "mean", "std", "min", "max"], 0)
    assert tracker.get_metric_statistics("a") == zeros


def test_tensors_and_numpy_scalars_are_numbers(tracker):
    torch = pytest.importorskip("torch")
    values = {"a": torch.tensor([1.5], requires_grad=True), "b": np.float32(2), "c": np.True_}
    tracker.log_metrics(values, step=np.int64(3))
    assert [tracker.get_latest_value(name) for name in values] == [1.5, 2, 1]
    assert type(tracker.step) is int


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("a", np.zeros(3)), "needs one number"),
        (("a", None), "needs one number"),
        (("a", 1, 0.5), "at step 0.5"),
        (("a//b", 1), "is no metric name"),
    ],
)
def test_what_is_no_point_is_refused_with_its_cause(tracker, arguments, cause):
    with pytest.raises(rlkernel.InputError, match=cause):
        tracker.log_metric(*arguments)
    assert tracker.get_all_metrics() == {}


def test_nan_and_infinity_are_kept_and_flagged_and_the_json_stays_valid(tracker):
    with pytest.warns(RuntimeWarning, match="'loss' is nan") as caught:  # noqa: PT031
        for value in (1, math.nan, 3, -math.inf):
            tracker.log_metrics({"loss": value})
    assert len(caught) == 1
    statistics = tracker.get_metric_statistics("loss")
    assert (statistics["count"], statistics["non_finite"], statistics["mean"]) == (4, 2, 2)
    saved = strict_json(tracker.save_metrics().read_text())
    assert saved["loss"][1] == {"step": 1, "value": None, "non_finite": "nan"}
    assert strict_json(invoke("metrics", "logs", "--json").stdout)["loss"]["latest"] is None
    tracker.load_metrics()
    values = [point["value"] for point in tracker.get_metric("loss")]
    np.testing.assert_array_equal(values, [1, math.nan, 3, -math.inf])


def test_loading_replaces_the_points_and_the_counter_goes_on(tracker):
    exported = invoke("metrics", train().path, "--export", "json").stdout
    Path("logs/saved.json").write_text(exported, "utf-8-sig", newline="\r\n")
    tracker.log_metric("old", 1)
    tracker.load_metrics("saved.json")
    assert tracker.get_all_metrics() == json.loads(exported)
    tracker.log_metrics({"point": 0})
    assert tracker.get_metric("point")[-1]["step"] == 21


@pytest.mark.parametrize(
    "text", [None, "", "[]", '{"a": [{"step": 0}]}', '{"/": [{"step": 0, "value": 1}]}']
)
def test_a_file_that_cannot_be_loaded_costs_no_point(tracker, text):
    tracker.log_metric("kept", 1)
    if text is not None:
        Path("logs/metrics.json").write_text(text)
    with pytest.raises(rlkernel.InputError, match=r"metrics\.json"):
        tracker.load_metrics()
    assert tracker.get_metric_names() == ["kept"]


def test_reset_forgets_everything(tracker):
    tracker.log_metrics({"a": 1})
    tracker.reset()
    assert tracker.summary() == {"total_steps": 0, "num_metrics": 0, "metrics": {}}
    assert rlkernel.RunDirectory("logs").metrics() == {}


def test_a_new_tracker_takes_over_the_folder_and_goes_on(tracker):
    tracker.log_metrics({"a": 1})
    with MetricsTracker("logs") as second:
        second.log_metrics({"a": 2})
    with pytest.raises(rlkernel.InputError, match="closed"):
        tracker.log_metric("a", 3)
    with h5py.File("logs/metrics.h5") as file:
        assert file["a/step"][:].tolist() == [0, 1]


def test_a_folder_may_hold_the_owners_files_but_not_a_trained_run():
    Path("mine").mkdir()
    Path("mine/config.yaml").write_text("!!python/object:Mine {}")
    with MetricsTracker("mine") as tracker:
        tracker.log_metric("loss", 0.25)
    assert "loss 0.25" in invoke("runs", "mine").stdout
    with pytest.raises(rlkernel.InputError, match="log to another folder"):
        MetricsTracker(train().path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ending", "status"),
    [("pass", "finished"), ("1 / 0", "failed"), ("time.sleep(1); os._exit(9)", "killed")],
)
def test_a_program_that_never_closes_its_tracker_loses_nothing(ending, status):
    script = "import os, time, rlkernel_monitoring as m; t = m.MetricsTracker('logs')"
    command = [sys.executable, "-c", f"{script}; t.log_metric('a', 1); {ending}"]
    subprocess.run(command, capture_output=True)
    run = rlkernel.RunDirectory("logs")
    assert (run.status(), run.metrics()["a"].value.tolist()) == (status, [1])


def test_gpu_memory_is_logged_with_torchs_share(tracker, driver, cuda):
    tracker.log_gpu_memory(step=7)
    assert tracker.get_metric("system/gpu_memory_mb") == [{"step": 7, "value": 800}]
    assert tracker.get_latest_value("system/gpu_allocated_mb") == 300


def test_without_a_gpu_there_is_a_warning_and_no_point(tracker, driver):
    driver.present = False
    with pytest.warns(RuntimeWarning, match="No NVIDIA GPU"):
        tracker.log_gpu_memory()
    assert tracker.get_metric_names() == []


def test_a_save_replaces_an_earlier_one_but_any_other_file_only_by_force():
    with MetricsTracker("logs") as tracker:
        for loss in [2, 1]:
            tracker.log_metrics({"loss": loss})
            saved = tracker.save_metrics()
        tracker.reset()
        Path("logs/notes.json").write_text('{"mine": 1}', "utf-8")
        for name in ["metrics.json", "notes.json"]:
            with pytest.raises(rlkernel.InputError, match="exists already"):
                tracker.save_metrics(name)
        assert len(strict_json(saved.read_text("utf-8"))["loss"]) == 2
        assert strict_json(tracker.save_metrics(force=True).read_text("utf-8")) == {}
        with pytest.raises(rlkernel.InputError, match="never replaced"):
            tracker.save_metrics("run.json", force=True)
