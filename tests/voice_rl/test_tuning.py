import functools
import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import piper
import pytest
import soundfile

import rlkernel
import rlkernel_voice_rl
from rlkernel_voice_rl.metrics.asr import ASRModel
from rlkernel_voice_rl.tuning.evaluation import Evaluator
from rlkernel_voice_rl.voices.piper.component import Piper
from tests.support import invoke
from tests.voice_rl import spies, tiny

TREBLE = {
    "rewards.intelligibility": None,
    "rewards.treble.use": spies.use("Treble"),
    "trainer.learning_rate": 0.2,
    "stop.updates": 30,
    "validate.every_updates": 30,
}


def train(*overrides):
    return rlkernel.run("voice/noise", list(overrides), out="run", quiet=True)


def stock(file, text="big new words", speaker=None):
    """What stock Piper says, with no noise."""
    still = piper.SynthesisConfig(speaker, 1, noise_scale=0, noise_w_scale=0, normalize_audio=False)
    return next(iter(piper.PiperVoice.load(file).synthesize(text, still))).audio_float_array


def treble(audio):
    power = np.abs(np.fft.rfft(audio)) ** 2
    return power[len(power) // 8 :].sum() / power.sum()


def test_a_reward_changes_what_stock_piper_says_but_not_how_long_it_takes(tuning):
    run = train(tuning, TREBLE)
    before, after = stock("voice/tiny.onnx"), stock(run.path / "artifacts/tiny-tuned.onnx")
    assert len(after) == len(before)
    assert treble(after) > treble(before) + 0.2


@pytest.mark.slow
def test_a_steadier_rhythm_keeps_the_pace_even_once_the_sentences_are_gone(tuning):
    settings = json.loads(Path("voice/tiny.onnx.json").read_text("utf-8"))
    settings["inference"] |= {"noise_w": 8, "length_scale": 2}
    Path("voice/tiny.onnx.json").write_text(json.dumps(settings), "utf-8")
    texts = [f"{first} and {second}" for first in tiny.SENTENCES for second in tiny.SENTENCES]
    train(tuning, {"trainer.data": tiny.lines(texts), "trainer.test_share": 0.01})
    Path("sentences.txt").unlink()
    rlkernel_voice_rl.export("run", out="tuned.onnx")
    inference = json.loads(Path("tuned.onnx.json").read_text("utf-8"))["inference"]
    assert (inference["noise_w"], inference["length_scale"] > 2.5) == (0, True)
    voice = Piper().load("voice/tiny.onnx", None)
    before, after = (sum(map(len, voice.speak(texts, f))) for f in (None, Path("tuned.onnx")))
    assert after == pytest.approx(before, rel=0.1)


@pytest.mark.slow
def test_the_kl_term_holds_the_voice_near_the_original(tuning):
    def distance(weight):
        overrides = [tuning, TREBLE, {"losses.policy_kl.weight": weight}]
        run = rlkernel.run("voice/noise", overrides, out=f"run{weight}", quiet=True)
        return run.metrics()["validation/losses/policy_kl"].value[-1]

    assert distance(5) < distance(0.001) / 10


@pytest.mark.parametrize("tune", ["sound", "timing"])
def test_the_export_does_what_the_policy_does_and_for_one_speaker_alone(tuning, tune):
    original = tiny.voice("several", speakers=3)
    chosen = {"trainer.voice": str(original), "trainer.speaker": "p1", "trainer.model.tune": tune}
    train(tuning, TREBLE, chosen)
    rlkernel_voice_rl.export("run", out="tuned.onnx", checkpoint="last", trust=True)
    for other in (0, 2):
        assert np.array_equal(stock("tuned.onnx", speaker=other), stock(original, speaker=other))
    tuned, own = (json.loads(Path(f"{f}.json").read_bytes()) for f in ("tuned.onnx", original))
    assert tuned == own | {"dataset": "tuned"}

    with rlkernel.load("run", checkpoint="last", trust=True) as trainer:
        choice = trainer.voice.prepare("big new words").choice
        wanted = trainer.stages.first.agent.actor.act(choice)
    again = Piper(tune).load("tuned.onnx", 1).prepare("big new words").choice
    assert np.abs(wanted - choice.mean).max() > 0.01
    np.testing.assert_allclose(again.mean, wanted, atol=1e-4)


@pytest.mark.parametrize("tune", ["sound", "timing"])
@pytest.mark.slow
def test_a_speaking_rate_is_learnt_whatever_else_is_tuned(tuning, tune):
    slower = {
        "rewards.treble": None,
        "rewards.speaking_rate.words_per_minute": 100,
        "trainer.model.tune": tune,
        "evaluate": False,
    }
    run = train(tuning, TREBLE, slower)
    assert len(stock(run.path / "artifacts/tiny-tuned.onnx")) > 1.2 * len(stock("voice/tiny.onnx"))


def test_a_run_ends_with_controls_guards_and_clips_and_its_commands_write_nothing_in_it(tuning):
    same_timing = {"trainer.model.noise_w": None, "trainer.model.noise_scale": 0.333}
    run = train(
        tuning, TREBLE, same_timing, {"rewards.same_speaker.weight": 0.1, "stop.updates": 5}
    )
    rows = {(each.system, each.measure): each.value for each in run.results()}
    systems = ("untrained", "best knobs", "matched equaliser", "trained")
    assert {(system, "word errors at 0 dB") for system in systems} <= set(rows)
    assert {("trained", m) for m in ("word errors in quiet", "DNSMOS", "speaker cosine")} <= set(
        rows
    )
    assert rows["trained", "seconds"] == rows["untrained", "seconds"]
    clips = {file.stem for file in (run.path / "artifacts/clips").iterdir()}
    assert clips == {"before", "after", "before-in-noise", "after-in-noise"}

    contents = {file: file.stat().st_mtime_ns for file in run.path.rglob("*")}
    assert rlkernel.evaluate("run", trust=True) == run.results()
    Path("sentences.txt").unlink()
    said = invoke("voice", "say", "run", "hi there", "--original", "--out", "a/hi.flac")
    assert said.exit_code == 0
    tuned, original = (soundfile.read(f"a/{name}.flac")[0] for name in ("hi", "hi-original"))
    assert len(tuned) == len(original)
    assert not np.array_equal(tuned, original)

    assert invoke("voice", "export", "run", "--out", "b/new.onnx").exit_code == 0
    assert onnx.load("b/new.onnx").metadata_props[0].value == "CC0"
    assert (
        json.loads(Path("b/new.onnx.json").read_text("utf-8"))["inference"]["noise_scale"] == 0.333
    )
    for arguments, message in [
        (["export", "run", "--out", "voice/tiny.onnx"], "is an input"),
        (["export", "run", "--out", "c.wav"], "must end in .onnx"),
        (["say", "run", " ", "--out", "c.wav"], "no text"),
        (["say", "run", "a" * 2000, "--out", "c.wav"], "split it"),
        (["enhance", "run", "a/hi.flac", "--out", "c.wav"], "its trainer is voice"),
    ]:
        refused = invoke("voice", *arguments)
        assert (refused.exit_code, message in refused.output) == (2, True), refused.output
    assert contents == {file: file.stat().st_mtime_ns for file in run.path.rglob("*")}


def test_each_row_of_the_table_counts_the_errors_in_its_own_speech(tuning):
    voice, text = Piper().load("voice/tiny.onnx", None), "a b c d e f g h j k"
    # Untrained, at the two other inference settings, equalised, trained; then both in quiet.
    missed = iter([8, 5, 6, 4, 1, 2, 3])
    asr = SimpleNamespace(transcribe=lambda *_: [text[2 * next(missed) :]])
    asr.error_rate = functools.partial(ASRModel.error_rate, asr)
    evaluator, tuned = Evaluator(voice, [text], lambda: tiny.hiss(9000), 0), Path("voice/tiny.onnx")
    results = evaluator.in_noise(tuned, asr) + evaluator.guards(tuned, asr)
    assert {
        (r.system, r.measure): r.value for r in results if "errors" in r.measure
    } == pytest.approx(
        {
            ("untrained", "word errors at 0 dB"): 0.8,
            ("best knobs", "word errors at 0 dB"): 0.5,
            ("matched equaliser", "word errors at 0 dB"): 0.4,
            ("trained", "word errors at 0 dB"): 0.1,
            ("change from untrained", "word errors at 0 dB"): -0.7,
            ("change from best knobs", "word errors at 0 dB"): -0.4,
            ("change from matched equaliser", "word errors at 0 dB"): -0.3,
            ("untrained", "word errors in quiet"): 0.2,
            ("trained", "word errors in quiet"): 0.3,
            ("change from untrained", "word errors in quiet"): 0.1,
        }
    )


@pytest.mark.slow
def test_another_language_needs_sentences_and_is_judged_by_characters(tuning):
    french = {"trainer.voice": str(tiny.voice("french", language="fr_FR"))}
    with pytest.raises(rlkernel.InputError, match=r"'fr'.*trainer\.data=FILE"):
        train(tuning, french, {"trainer.data": None})
    data = tiny.lines(["un café", "le thé", "une idée", "l été"])
    assert (
        train(tuning, french, {"trainer.data": data}).results()[0].measure
        == "character errors at 0 dB"
    )


def test_a_third_party_brings_a_voice_model_and_an_algorithm(tuning):
    theirs = {
        "trainer.model": None,
        "trainer.model.use": spies.use("Whistle"),
        "trainer.algorithm.use": spies.use("Imitate"),
    }
    run = train(tuning, TREBLE, theirs)
    scores = run.metrics()["validation/rewards/treble"].value
    assert scores[-1] > scores[0] + 0.3
    assert float((run.path / "artifacts/whistle.txt").read_text("utf-8").split()[1]) > 0
    with pytest.raises(rlkernel.InputError, match="--trust"):
        rlkernel_voice_rl.export("run", out="whistle.txt")


@pytest.mark.slow
def test_the_real_voice_trains_and_stock_piper_speaks_with_the_result(tuning):
    real = {
        "trainer.voice": None,
        "trainer.data": tiny.lines(["Yes.", "Go on.", "Stop."]),
        "stop.updates": 1,
    }
    run = train(tuning, real)
    assert run.metrics()["validation/losses/policy_kl"].value[-1] > 0
    tuned = run.path / "artifacts/en_US-ljspeech-medium-tuned.onnx"
    command = [sys.executable, "-m", "piper", "-m", tuned, "-f", "said.wav", "--", "Hello."]
    subprocess.run(command, check=True, capture_output=True)
    audio, rate = soundfile.read("said.wav")
    assert (rate, 0.3 < len(audio) / rate < 2, audio.std() > 0.02) == (22_050, True, True)
