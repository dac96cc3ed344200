import sys
import threading
from pathlib import Path

import attrs
import h5py
import numpy as np
import pytest

import rlkernel
from rlkernel.testing import repeatable_metrics
from tests import toy


def events(run, name):
    return [event for event in run.events() if event["event"] == name]


def kept(run):
    return sorted(int(path.name) for path in (run.path / "checkpoints").iterdir())


def ask(action, at):
    return {"ask": {"use": toy.use("Ask"), "action": action, "at": at}}


def test_a_run_learns_and_leaves_a_whole_directory():
    run = rlkernel.run(toy.config(name="My Toy/1"))
    untrained, trained = run.results()
    assert untrained.high < -8 < -0.1 < trained.low
    assert run.path.name.startswith("my-toy-1-")
    assert float((run.path / "artifacts/point.txt").read_text()) == pytest.approx(3, abs=0.2)
    assert {"python", "rlkernel", "numpy"} <= run.record()["versions"].keys()
    assert rlkernel.evaluate(run, trust=True) == run.results()
    with h5py.File(run.path / "metrics.h5") as file:
        for name, series in run.metrics().items():
            for column in ("step", "value", "time"):
                assert np.array_equal(file[name][column], getattr(series, column))


def test_the_stored_config_repeats_the_run_and_another_seed_does_not():
    first = rlkernel.run(toy.config(seed=5))
    again = rlkernel.run(first.path / "config.yaml")
    other = rlkernel.run(first.path / "config.yaml", ["seed=6"])
    assert repeatable_metrics(first) == repeatable_metrics(again) != repeatable_metrics(other)
    assert first.results()[0] == other.results()[0]


def test_validating_and_checkpointing_leave_training_alone():
    often = ["validate.every_updates=1", "checkpoint.every_updates=1"]
    runs = [rlkernel.run(toy.config(), overrides) for overrides in ([], often)]
    assert repeatable_metrics(runs[0])["point"] == repeatable_metrics(runs[1])["point"]
    assert runs[0].metrics()["validation/rewards/near"].step.tolist() == [0, 5, 10, 15, 20]


@pytest.mark.parametrize(
    ("overrides", "progress"),
    [
        (["stop.updates=4"], [0, 0.25, 0.5, 0.75]),
        (["stop.steps=40"], [0, 0.4, 0.8]),
        (["stop=null", "trainer.length=2"], [0, 0.5]),
        (["stop.minutes=1e-9"], [0]),
        (["stop={minutes: 1e-9}"], [0]),
    ],
)
def test_the_first_limit_ends_the_run(overrides, progress):
    assert rlkernel.run(toy.config(), overrides).metrics()["progress"].value.tolist() == progress


def test_a_run_without_an_end_is_refused_and_leaves_nothing():
    with pytest.raises(rlkernel.InputError, match="would never end"):
        rlkernel.run(toy.config(stop={}), out="run")
    assert not Path("run").exists()


def test_the_newest_and_the_best_are_kept_and_the_best_is_exported():
    worsening = ["trainer.lr=-0.01", "checkpoint={every_updates: 3, keep: 2}"]
    run = rlkernel.run(toy.config(), worsening)
    assert kept(run) == [0, 18, 20]
    assert (run.path / "artifacts/point.txt").read_text() == "0.0"
    points = {}
    for choice in ("best", 18, "last"):
        with rlkernel.load(run, checkpoint=choice, trust=True) as trainer:
            points[choice] = trainer.point
    assert points["last"] < points[18] < points["best"] == 0
    with pytest.raises(rlkernel.InputError, match=r"no checkpoint 3 .* it has 0, 18, 20"):
        rlkernel.evaluate(run, checkpoint=3, trust=True)


def test_checkpoints_can_follow_steps():
    run = rlkernel.run(toy.config(), ["trainer.lr=-0.01", "checkpoint.every_steps=100"])
    assert kept(run) == [0, 7, 13, 19, 20]


def test_requests_are_served_after_the_update():
    assert 2 in kept(rlkernel.run(toy.config(observers=ask("checkpoint", 2)), ["stop.updates=4"]))
    shrunk = rlkernel.run(toy.config(observers=ask("shrink", 2)))
    assert shrunk.metrics()["steps"].value[:3].tolist() == [16, 32, 40]
    assert [event["step"] for event in events(shrunk, "shrink")] == [2]
    least = rlkernel.run(toy.config(observers=ask("shrink", 2)), ["trainer.samples=4"])
    assert len(events(least, "cannot_shrink")) == 1
    stopped = rlkernel.run(toy.config(observers=ask("stop", 7)))
    assert (stopped.status(), stopped.record()["reason"]) == ("stopped", "the test asked")
    assert kept(stopped)[-1] == 7


class BadMetrics:
    @rlkernel.hookimpl
    def collect_metrics(self, run):
        return {"steps/value": 1} if run.step % 2 else 1 / 0


def test_an_error_in_metrics_is_logged_once_and_the_run_goes_on():
    run = rlkernel.run(toy.config(observers={"bad": {"use": BadMetrics}}))
    (event,) = events(run, "metrics_failed")
    assert "observer 'bad' failed in collect_metrics" in event["message"]
    assert run.status() == "finished"


class Background:
    @rlkernel.hookimpl
    def on_step(self, run):
        thread = threading.Thread(target=lambda: [run.record("system/x", i) for i in range(3)])
        thread.start()
        thread.join()

    @rlkernel.hookimpl
    def collect_metrics(self, run):
        run.record("twice", 1)
        run.record("twice", 2)


def test_an_update_makes_one_point_and_a_thread_makes_each():
    metrics = rlkernel.run(toy.config(observers={"b": {"use": Background}})).metrics()
    assert metrics["twice"].value.tolist() == [1.5] * 20
    assert metrics["system/x"].value.tolist() == [0, 1, 2] * 20


@attrs.define
class Fragile:
    fails_at: int = 8

    @rlkernel.hookimpl
    def compute_reward(self, run):
        return 0 / (run.step - self.fails_at)

    @rlkernel.hookimpl
    def on_finish(self):
        Path("finished").touch()


def test_a_failing_reward_is_named_and_the_run_resumes_without_it():
    message = r"at update 8, reward 'fragile' failed in compute_reward: ZeroDivisionError.* line"
    with pytest.raises(rlkernel.RunError, match=message):
        rlkernel.run(toy.config(), {"rewards.fragile.use": Fragile}, out="run")
    run = rlkernel.RunDirectory("run")
    assert (run.status(), kept(run), Path("finished").exists()) == ("failed", [0, 5], True)
    assert "Traceback" in events(run, "failure")[0]["exception"]
    rlkernel.resume(run, ["rewards.fragile=null"], trust=True)
    assert (
        repeatable_metrics(run)["point"] == repeatable_metrics(rlkernel.run(toy.config()))["point"]
    )


@pytest.mark.parametrize("existing", ["notes.txt", "config.yaml", ".hidden"])
def test_out_never_writes_among_other_files(existing):
    Path("mine").mkdir()
    Path("mine", existing).write_text("precious")
    for out in ("mine", f"mine/{existing}"):
        with pytest.raises(rlkernel.InputError, match="new or empty folder"):
            rlkernel.run(toy.config(), out=out)
    assert [(p.name, p.read_text()) for p in Path("mine").iterdir()] == [(existing, "precious")]


def test_a_callback_sees_each_validation_and_can_stop_the_run():
    seen = {}

    def stop_at_10(run, metrics):
        seen[run.step] = metrics["validation/score"]
        if run.step == 10:
            run.request("stop", "enough")

    run = rlkernel.run(toy.config(), out="run", on_validation=stop_at_10)
    assert (run.status(), run.record()["reason"], list(seen)) == ("stopped", "enough", [0, 5, 10])
    rlkernel.resume(run, trust=True, on_validation=stop_at_10)
    assert list(seen.values()) == run.metrics()["validation/score"].value.tolist()


def test_check_returns_the_config_that_a_run_stores():
    overrides = ["trainer.learning_rate=1e-2"]
    assert rlkernel.check(toy.config(), overrides) == rlkernel.run(toy.config(), overrides).config()
    with pytest.raises(rlkernel.InputError, match="samples"):
        rlkernel.check(toy.config(), ["trainer.samples=0"])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux gives the figure")
def test_the_record_keeps_the_peak_memory_over_resumes():
    np.ones(50 * 2**20, np.uint8)
    run = rlkernel.run(toy.config(), out="run")
    assert 50 < run.record()["peak_memory_mb"] < 50_000
    with rlkernel.RunWriter.open(run.path) as writer:
        writer.update(peak_memory_mb=99_999)
    assert (
        rlkernel.resume(run, ["stop.updates=21"], trust=True).record()["peak_memory_mb"] == 99_999
    )
