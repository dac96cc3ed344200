import subprocess
import sys
from pathlib import Path

import huggingface_hub
import numpy as np
import onnx
import pytest
import soundfile

import rlkernel
from rlkernel_voice_rl import sentences
from tests.voice_rl import tiny


def refused(recipe, overrides, message):
    with pytest.raises(rlkernel.InputError, match=message):
        rlkernel.run(recipe, overrides, out="run", quiet=True)
    assert not Path("run").exists()


def test_sentences_may_have_a_bom_crlf_blank_lines_and_accents():
    Path("s.txt").write_bytes(
        "Un café.\r\n\r\n  Two\twords \r\n---\r\nUn café.".encode("utf-8-sig")
    )
    assert sentences.read(Path("s.txt")) == ["Un café.", "Two words"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\n \n", "holds no sentence"),
        ("café".encode("latin-1"), "not UTF-8"),
        ("a cat".encode("utf-16-le"), "not UTF-8"),
        (b"fine\n" + b"long " * 100, "line 2: 499 characters"),
    ],
)
def test_a_bad_file_of_sentences_is_refused_before_the_voice_is_looked_for(
    tuning, content, message
):
    Path("sentences.txt").write_bytes(content)
    refused("voice/noise", [tuning, {"trainer.voice": "absent.onnx"}], message)


@pytest.mark.parametrize(
    ("audio", "message"),
    [
        (np.zeros(0), "holds no audio"),
        (np.zeros(9000), "is silent"),
        (tiny.hiss(100), "shorter than a second"),
        (np.full(9000, np.nan), "NaN"),
    ],
)
def test_useless_noise_is_refused(tuning, audio, message):
    soundfile.write("noise.wav", audio, 8000, "FLOAT")
    refused("voice/noise", [tuning, {"trainer.noise": "noise.wav"}], message)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"trainer.data": "absent.txt"}, "absent.txt"),
        ({"trainer.noise": "sentences.txt"}, "cannot be read as WAV"),
        ({"trainer.voice": "absent.onnx"}, "there is no .*absent.onnx"),
        ({"trainer.voice": "ljspeech"}, "neither an .onnx file nor a voice's name"),
        ({"trainer.speaker": "anna"}, "has no speaker 'anna'"),
        ({"trainer.judge": "./voice"}, "the ASR model .* cannot be loaded"),
    ],
)
def test_a_mistake_is_named(tuning, overrides, message):
    refused("voice/noise", [tuning, overrides], message)


def test_a_reward_may_not_be_its_own_judge(tuning, judge):
    refused("voice/noise", [tuning, {"rewards.word_errors.recogniser": judge}], "cannot judge")


def test_a_voice_that_cannot_be_imported_is_refused_with_the_reason(tuning):
    file = tiny.voice("voice", hissing=True)
    refused("voice/noise", tuning, "differs from onnxruntime's waveform by")
    model = onnx.load(file)
    del model.graph.node[3]
    onnx.save(model, file)
    refused("voice/noise", tuning, "has no projection")
    file.write_text("not a model", "utf-8")
    refused("voice/noise", tuning, "tiny.onnx cannot be tuned")
    Path(f"{file}.json").write_text("[]", "utf-8")
    refused("voice/noise", tuning, "not a Piper voice's JSON")


def test_a_hub_that_is_out_of_reach_is_named(tuning, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    refused("voice/noise", [tuning, {"trainer.voice": "en_US-nobody-low"}], "not in the cache")


def test_a_missing_phonemiser_says_what_to_install(tuning, monkeypatch):
    monkeypatch.setitem(sys.modules, "piper", None)
    refused("voice/noise", tuning, "pip install piper-tts")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda file: file.unlink(), "clip0.wav has no file of the same name"),
        (lambda file: file.write_text("junk", "utf-8"), "clip0.wav cannot be read"),
        (lambda file: soundfile.write(file, tiny.hum(2), tiny.RATE), "must be equally long"),
        (lambda file: soundfile.write(file, tiny.hum(0.1), tiny.RATE), "shorter than 0.25"),
    ],
)
def test_a_bad_recording_is_named(enhancing, spoil, message):
    spoil(Path("recordings/clean/clip0.wav"))
    refused("voice/enhance", enhancing, message)


def test_a_folder_with_no_audio_is_named(enhancing):
    Path("empty").mkdir()
    refused("voice/enhance", [enhancing, {"env.data": "empty"}], "empty holds no WAV")


@pytest.mark.slow
def test_options_and_help_import_no_model_library():
    script = (
        "import sys, rlkernel, rlkernel_voice_rl.commands\n"
        "rlkernel.config('voice/noise'), rlkernel.config('voice/enhance')\n"
        "print({'onnx', 'onnxruntime', 'piper', 'transformers'} & set(sys.modules))"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert printed.stdout.strip() == b"set()", printed.stderr
