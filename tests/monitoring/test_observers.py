import json
import sys
from pathlib import Path

import attrs
import pytest
from matplotlib.image import imread
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import rlkernel
from tests import toy
from tests.monitoring.workloads import events, train
from tests.support import spawn


def in_tensorboard(run):
    reader = EventAccumulator(str(run.path / "tensorboard")).Reload()
    return {tag: reader.Scalars(tag) for tag in reader.Tags()["scalars"]}


@pytest.mark.slow
def test_tensorboard_reads_every_point_once_even_after_a_kill_and_a_resume():
    kill = {"use": toy.use("Ask"), "action": "SIGKILL", "at": 13}
    observers = {"tensorboard": {"every_seconds": 1e-6}, "kill": kill}
    Path("job.yaml").write_text(json.dumps(toy.config(observers=observers)))
    spawn("run", "job.yaml", "--out", "run")
    run = rlkernel.RunDirectory("run")
    assert in_tensorboard(run)["point"][-1].step == 13

    (run.path / "tensorboard/notes.txt").touch()
    rlkernel.resume(run, ["observers.kill=null"], trust=True, quiet=True)
    assert (run.path / "tensorboard/notes.txt").exists()
    scalars, metrics = in_tensorboard(run), run.metrics()
    assert scalars.keys() == metrics.keys()
    for name, series in metrics.items():
        assert [point.step for point in scalars[name]] == series.step.tolist()
        assert [point.value for point in scalars[name]] == pytest.approx(series.value, rel=1e-6)


def test_without_tensorboard_the_observer_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboard", None)
    with pytest.raises(rlkernel.InputError, match="pip install tensorboard"):
        train("run", "observers.tensorboard={}")


@attrs.define
class Peek:
    @rlkernel.hookimpl
    def on_step(self, run):
        if run.step == 3:
            Path("early.png").write_bytes((run.directory / "curves.png").read_bytes())


def test_the_curves_are_drawn_during_training_and_again_at_the_end():
    curves = {"every_seconds": 1e-6, "metrics": ["point"]}
    run = train(observers={"curves": curves, "peek": {"use": f"{__file__}:Peek"}})
    early, late = imread("early.png"), imread(run.path / "curves.png")
    assert early.shape == late.shape
    assert blue(late) > blue(early) > 0


def blue(picture):
    return (picture[..., 2] - picture[..., 0] > 0.4).sum()


def test_curves_that_cannot_be_drawn_do_not_end_the_run():
    run = train(observers={"curves": {"every_seconds": 1e-6, "metrics": ["pint"]}})
    assert run.status() == "finished"
    [warning] = events(run, "observer_failed")
    assert "did you mean 'point'" in warning["message"]
