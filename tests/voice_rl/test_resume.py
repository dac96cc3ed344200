"""What both trainers promise about checkpoints."""

import tarfile
from pathlib import Path

import pytest
import safetensors.torch
import soundfile
import torch

import rlkernel
from rlkernel.testing import repeatable_metrics
from rlkernel_voice_rl.audio import files
from tests.support import ROOT
from tests.voice_rl import spies, tiny

CRASH = {"observers.crash.use": spies.use("Crash"), "checkpoint.every_updates": 2}
STYLE = {"rewards.pitch.semitones": 1, "rewards.pauses.comma": 0.2, "trainer.guards": False}
NO_SEARCH = {"trainer.equaliser_passes": 0, "rewards.speech_quality": None}


JOBS = {
    "noise": ("noise", "tuning", {}),
    "style": ("style", "styling", STYLE),
    # A short warm start, so that the checkpoint holds RL's state too.
    "enhance": ("enhance", "enhancing", {"trainer.warm_start_updates": 1}),
    "base": ("enhance", "enhancing", {"trainer.base": spies.use("gate"), **NO_SEARCH}),
}


@pytest.fixture(params=JOBS)
def train(request):
    recipe, fixture, own = JOBS[request.param]
    small = request.getfixturevalue(fixture) | own
    if recipe == "enhance":
        small["trainer.supervised_control"] = True

    def train(out, *overrides):
        return rlkernel.run(f"voice/{recipe}", [small, *overrides], out=out, quiet=True)

    return train


def weights(folder):
    last = sorted(Path(folder, "checkpoints").iterdir())[-1]
    return {
        (file.parent.name, name): each
        for file in last.rglob("weights.safetensors")
        for name, each in safetensors.torch.load_file(file).items()
        if each.is_floating_point()
    }


def crashed(recipe, *overrides):
    Path("crash").touch()
    with pytest.raises(rlkernel.RunError, match="crashed"):
        rlkernel.run(recipe, [*overrides, CRASH], out="run", quiet=True)
    Path("crash").unlink()


def test_a_crashed_run_resumes_to_the_same_weights_and_metrics(train):
    whole = train("whole", CRASH)
    crashed(whole.path / "config.yaml")
    resumed = rlkernel.resume("run", trust=True, quiet=True)
    torch.testing.assert_close(weights("run"), weights("whole"), rtol=0, atol=0)
    assert repeatable_metrics("run") == repeatable_metrics("whole")
    assert resumed.results() == whole.results()


@pytest.mark.slow
def test_shrinking_ends_and_leaves_the_training_as_it_was(train):
    plain, shrunk = train("plain"), train("shrunk", {"observers.shrink.use": spies.use("Shrink")})
    assert {"shrink", "cannot_shrink"} <= {each["event"] for each in shrunk.events()}
    scores = [run.metrics()["validation/score"].value for run in (plain, shrunk)]
    # Four updates move a score very little, so it is their change that must agree.
    assert scores[1] - scores[1][0] == pytest.approx(scores[0] - scores[0][0], rel=0.01)


def test_a_gradient_that_is_not_finite_is_refused(train):
    with pytest.raises(rlkernel.RunError, match="gradient is not finite"):
        train("run", {"losses.steep.use": spies.use("Steep")})


@pytest.mark.parametrize(
    ("named", "change"),
    [
        (r"trainer\.data .*sentences\.txt", lambda: tiny.lines(tiny.SENTENCES[1:])),
        (r"trainer\.voice .*tiny\.onnx", lambda: tiny.voice("voice", seed=1)),
        (
            r"trainer\.noise .*car\.wav",
            lambda: soundfile.write("car.wav", tiny.hiss(9000, 1), 8000),
        ),
    ],
)
def test_a_changed_input_of_a_voice_is_named(tuning, named, change):
    soundfile.write("car.wav", tiny.hiss((9000, 2)), 8000)
    crashed("voice/noise", tuning, {"trainer.noise": "car.wav"})
    change()
    with pytest.raises(rlkernel.InputError, match=f"{named}.* has changed"):
        rlkernel.resume("run", trust=True, quiet=True)


@pytest.mark.slow
def test_a_voice_may_move(tuning):
    crashed("voice/noise", tuning)
    Path("voice").rename("moved")
    moved = {"trainer.voice": "moved/tiny.onnx"}
    assert rlkernel.resume("run", moved, trust=True, quiet=True).status() == "finished"


@pytest.mark.slow
def test_cases_are_not_split_anew_for_an_evaluation(train):
    run = train("run")
    owner = "env" if run.config()["env"] else "trainer"
    with pytest.raises(rlkernel.InputError, match=r"test_share \(0.49\) has changed"):
        rlkernel.evaluate(run, {f"{owner}.test_share": 0.49}, trust=True)


def test_a_changed_recording_is_named(enhancing):
    crashed("voice/enhance", enhancing)
    soundfile.write("recordings/noisy/clip0.wav", tiny.hum(0.6), tiny.RATE)
    with pytest.raises(rlkernel.InputError, match=r"env\.data .*recordings.* has changed"):
        rlkernel.resume("run", trust=True, quiet=True)


@pytest.mark.parametrize("unpaired", [False, True])
@pytest.mark.slow
def test_a_stored_run_goes_on_without_the_formats_that_it_did_not_read(unpaired):
    with tarfile.open(ROOT / "tests/project/stored/format-1-enhance.tar.xz") as archive:
        archive.extractall(filter="data")
    before = rlkernel.evaluate("run")
    data = Path("inputs/recordings")
    for name in ("talk.mp3", "talk2.opus", "talk3.aiff"):
        for part in ["noisy"] if unpaired else ["noisy", "clean"]:
            files.write(data / part / name, tiny.hum(0.6), tiny.RATE)
    assert rlkernel.evaluate("run") == before
    run = rlkernel.resume("run", {"stop.updates": 5}, quiet=True)
    (warning,) = (each for each in run.events() if each["event"] == "skipped_files")
    assert "talk.mp3" in warning["message"]
    soundfile.write(data / "noisy/clip0.wav", tiny.hum(0.6), tiny.RATE)
    with pytest.raises(rlkernel.InputError, match="has no file" if unpaired else "has changed"):
        rlkernel.evaluate("run")


def test_a_new_run_does_not_pass_over_a_bad_mp3(enhancing):
    files.write(Path("recordings/noisy/talk.mp3"), tiny.hum(0.6), tiny.RATE)
    with pytest.raises(rlkernel.InputError, match=r"talk\.mp3 has no file of the same name"):
        rlkernel.run("voice/enhance", enhancing, out="run", quiet=True)
