"""What the commands may replace, and what their files give away."""

import json
import shutil
from pathlib import Path

import onnx
import pytest
import soundfile

import rlkernel
from tests.support import invoke
from tests.voice_rl import tiny

pytestmark = pytest.mark.slow


def train(recipe, *overrides):
    brief = {"stop.updates": 1, "evaluate": False}
    return rlkernel.run(f"voice/{recipe}", [*overrides, brief], out="run", quiet=True)


def contents():
    return {each: each.is_file() and each.read_bytes() for each in Path().rglob("*")}


def refused(message, *arguments):
    before, result = contents(), invoke("voice", *arguments)
    assert (result.exit_code, message in result.output) == (2, True), result.output
    assert contents() == before


def succeeds(*arguments):
    result = invoke("voice", *arguments)
    assert result.exit_code == 0, result.output


def test_export_replaces_another_voice_only_by_force_and_the_original_never(tuning):
    train("noise", tuning)
    other = tiny.voice("other", seed=1)
    refused("--force", "export", "run", "--out", other)
    other.unlink()
    refused("tiny.onnx.json exists", "export", "run", "--out", other)
    succeeds("export", "run", "--out", other, "--force")
    assert json.loads(Path(f"{other}.json").read_text("utf-8"))["inference"]["noise_w"] == 0

    Path("link.onnx.json").hardlink_to("voice/tiny.onnx.json")
    for out in ("voice/tiny.onnx", "link.onnx", "run/artifacts/tiny-tuned.onnx"):
        refused("never replaced", "export", "run", "--out", out, "--force")
    Path("voice").rename("moved")
    moved = "moved/tiny.onnx"
    refused("never replaced", "export", "run", f"trainer.voice={moved}", "--out", moved, "--force")


def test_say_makes_its_own_file_again_and_replaces_no_other(tuning):
    soundfile.write("car.wav", tiny.hiss(9000), 8000)
    train("noise", tuning, {"trainer.noise": "car.wav"})
    say = "say", "run", "hi"
    succeeds(*say, "--out", "hi.wav", "--original")
    succeeds(*say, "--out", "hi.wav")
    refused("hi-original.wav exists", *say, "--out", "hi.wav", "--original")
    succeeds(*say, "--out", "hi.wav", "--original", "--force")
    for out in ("car.wav", "run/artifacts/clips/before.wav"):
        refused("never replaced", *say, "--out", out, "--force")


def test_check_replaces_clips_only_by_force_and_gives_each_word_its_own(judge):
    check = "check", tiny.voice("voice"), tiny.lines(["a" * 40 + "b", "a" * 40 + "c"])
    succeeds(*check, "--judge", judge)
    assert len([*Path("misheard").glob("*.wav")]) == 2
    refused("--force", *check, "--judge", judge)
    succeeds(*check, "--judge", judge, "--force")
    refused("not a folder", *check, "--judge", judge, "--out", "sentences.txt", "--force")


def test_enhance_writes_all_or_nothing_and_never_over_a_recording(enhancing):
    train("enhance", enhancing)
    shutil.copytree("recordings/noisy", "new")
    Path("out").mkdir()
    Path("out/clip3.wav").write_text("mine")
    refused("clip3.wav exists", "enhance", "run", "new", "--out", "out")
    refused("clip3.wav exists", "enhance", "run", "new/clip0.wav", "--out", "out/clip3.wav")
    refused("never replaced", "enhance", "run", "new", "--out", "recordings/clean", "--force")
    soundfile.write("new/last.wav", [float("nan")] * 99, 8000, "FLOAT")
    refused("NaN", "enhance", "run", "new", "--out", "out", "--force")
    Path("new/last.wav").unlink()
    succeeds("enhance", "run", "new", "--out", "out", "--force")
    assert soundfile.info("out/clip3.wav").samplerate == 8000


def test_an_exported_voice_holds_no_path_even_if_the_original_did(tuning):
    here, model = Path.cwd(), onnx.load("voice/tiny.onnx")
    model.graph.node[0].doc_string = f"{here / 'vits/models.py'}(12): forward"
    onnx.save(model, "voice/tiny.onnx")
    file = Path("voice/tiny.onnx.json")
    settings = json.loads(file.read_text("utf-8")) | {"corpus": str(here / "My Takes")}
    file.write_text(json.dumps(settings), "utf-8")
    run = train("noise", tuning, {"trainer.lexicon": tiny.lines(["a = b"], "lexicon.txt")})
    succeeds("export", "run", "--out", "out/new.onnx")
    for each in [*Path("out").iterdir(), *(run.path / "artifacts").rglob("*.*")]:
        assert here.name.encode() not in each.read_bytes(), each
    assert json.loads(Path("out/new.onnx.json").read_text("utf-8"))["corpus"] == "My Takes"
