"""The voice manual's commands and examples, run as they are printed, on tiny models."""

import runpy
import shutil
from pathlib import Path

import onnx
import pytest
import soundfile

import rlkernel
from rlkernel.testing import tiny_run
from tests.docs import shell
from tests.support import DOCS, ROOT, save_example
from tests.voice_rl import tiny


def run_page(name, voice=None):
    voice, judge = voice or str(tiny.voice("voice", pitched=True)), tiny.recogniser(Path("judge"))
    tuning = {
        "trainer.voice": voice,
        "trainer.data": tiny.lines([f"well, {each}" for each in tiny.SENTENCES]),
        "trainer.judge": judge,
        "trainer.test_share": 0.1,
    }
    small = {
        "voice/noise": tuning,
        "voice/style": tuning,
        "voice/enhance": {
            "env.data": tiny.recordings("recordings"),
            "trainer.warm_start_updates": 2,
            "trainer.supervised_steps": 1,
            "trainer.batch_size": 1,
            "trainer.equaliser_passes": 0,
        },
        "voice/asr": {
            "trainer.batch_size": 1,
            "trainer.judge": judge,
            "rewards.word_errors.recogniser": tiny.recogniser(Path("reward")),
            "rewards.word_errors.likelihood": False,
        },
    }

    def shorten(words):
        if words[:2] == ["voice", "check"]:
            return [*words[:2], voice, *words[3:]]
        if words[:3] == ["voice", "export", "en_US-ljspeech-medium"]:
            return [*words[:2], voice, *words[3:]]
        if words[0] != "run":
            return words
        overrides = small[words[1]] | {"device": "cpu", "stop.updates": 4}
        return [*words, *(f"{key}={value}" for key, value in overrides.items())]

    return shell.run_page(DOCS / "voice" / name, shorten)


def test_every_page_with_commands_is_run_here():
    names = {page.name for page in shell.pages("voice")}
    assert names == {
        "README.md",
        "enhance.md",
        "extending.md",
        "like.md",
        "style.md",
        "pronunciation.md",
        "export.md",
    }


@pytest.mark.slow
def test_the_guide_goes_from_a_voice_to_a_tuned_one():
    _, _, _, skipped, later = (each.stdout for each in run_page("README.md"))
    written = {file.name for file in Path().iterdir()}
    assert {"said.wav", "said-original.wav", "clear.onnx", "clear.onnx.json"} <= written
    assert "word errors at 0 dB" not in skipped
    assert "word errors at 0 dB" in later


@pytest.mark.slow
def test_a_style_is_measured_against_what_was_asked():
    calm, _, _, clear = (each.stdout for each in run_page("style.md"))
    assert "pitch range, times (asked 0.7)" in calm
    assert "word errors at 0 dB" in clear
    assert {"calm.wav", "calm.onnx"} <= {file.name for file in Path().iterdir()}


@pytest.mark.slow
def test_a_lexicon_respells_what_the_page_gives_to_piper():
    save_example("voice/pronunciation.md", "Niamh will meet", "names.txt")
    save_example("voice/pronunciation.md", "# lexicon.txt", "lexicon.txt")
    results = run_page("pronunciation.md", tiny.espeak_voice())
    found, mended, *_, respelt = (each.stdout for each in results)
    assert "kubectl" in found
    assert "kubectl" not in mended
    assert f'"{respelt.strip()}"' in (DOCS / "voice/pronunciation.md").read_text("utf-8")


@pytest.mark.slow
def test_an_export_speaks_in_sherpa_onnx():
    run_page("export.md", tiny.espeak_voice())
    save_example("voice/export.md", "import sherpa_onnx", "speak.py")
    assert len(runpy.run_path("speak.py")["speech"].samples) > tiny.RATE


@pytest.mark.slow
def test_a_style_is_taken_from_a_recording(monkeypatch):
    voice = str(tiny.voice("voice", pitched=True))
    tiny.dictate(monkeypatch, tiny.imitation(voice, "me.wav"))
    assert "speaker cosine to the recording" in run_page("like.md", voice)[0].stdout
    assert Path("me.onnx").exists()


@pytest.mark.slow
def test_the_enhancer_cleans_a_file_and_a_folder():
    soundfile.write("noisy.wav", tiny.hum(1) + tiny.hiss(tiny.RATE), tiny.RATE)
    shutil.copytree(ROOT / "examples/gtcrn", "examples/gtcrn")
    onnx.save(tiny.streaming_model(), "gtcrn_simple.onnx")
    tiny.lines([f"clip{number}|a word" for number in range(5)], "said.txt")
    run_page("enhance.md")
    assert soundfile.info("clean.wav").frames == tiny.RATE
    assert len(list(Path("cleaned/noisy").iterdir())) == 5


@pytest.mark.slow
def test_a_reward_in_one_file_heads_the_table():
    run_page("extending.md")
    assert rlkernel.RunDirectory("runs/warm").results()[0].measure == "reward warmth"
    assert Path("bright/rlkernel_bright/__init__.py").exists()


@pytest.mark.slow
def test_an_algorithm_in_one_file_trains():
    save_example("voice/extending.md", "class RewardWeighted", "mine.py")
    overrides = {"trainer.algorithm": {"use": "mine.py:RewardWeighted"}, "evaluate": False}
    assert len(tiny_run("voice", ".", overrides).metrics()["policy_loss"]) == 4
