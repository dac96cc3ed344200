"""The voice manual's commands and examples, run as they are printed, on tiny models."""

from pathlib import Path

import pytest
import soundfile

import rlkernel
from rlkernel.testing import tiny_run
from tests.docs import shell
from tests.support import DOCS, save_example
from tests.voice_rl import tiny


def run_page(name):
    small = {
        "voice/noise": {
            "trainer.voice": tiny.voice("voice"),
            "trainer.data": tiny.lines(),
            "trainer.judge": tiny.recogniser(Path("judge")),
            "trainer.test_share": 0.1,
        },
        "voice/enhance": {
            "env.data": tiny.recordings("recordings"),
            "trainer.warm_start_updates": 2,
            "trainer.supervised_steps": 1,
            "trainer.batch_size": 1,
        },
    }

    def shorten(words):
        if words[0] != "run":
            return words
        overrides = small[words[1]] | {"device": "cpu", "stop.updates": 4}
        return [*words, *(f"{key}={value}" for key, value in overrides.items())]

    return shell.run_page(DOCS / "voice" / name, shorten)


def test_every_page_with_commands_is_run_here():
    names = {page.name for page in shell.pages("voice")}
    assert names == {"README.md", "enhance.md", "extending.md"}


@pytest.mark.slow
def test_the_guide_goes_from_a_voice_to_a_tuned_one():
    _, _, _, skipped, later, timing = (each.stdout for each in run_page("README.md"))
    written = {file.name for file in Path().iterdir()}
    assert {"said.wav", "said-original.wav", "clear.onnx", "clear.onnx.json"} <= written
    assert "word errors at 0 dB" not in skipped
    assert "word errors at 0 dB" in later
    assert "reward speaking_rate" in timing


@pytest.mark.slow
def test_the_enhancer_cleans_a_file_and_a_folder():
    soundfile.write("noisy.wav", tiny.hum(1) + tiny.hiss(tiny.RATE), tiny.RATE)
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
