"""Any format in, and any format out."""

from pathlib import Path

import numpy as np
import pytest
import soundfile

import rlkernel
import rlkernel_voice_rl
from rlkernel_voice_rl.audio import files
from rlkernel_voice_rl.enhancing.streaming import enhance_file
from rlkernel_voice_rl.metrics import intrusive
from tests.support import invoke
from tests.voice_rl import tiny


def copy(source, target):
    enhance_file(Path(source), Path(target), lambda block, rate: block)
    return soundfile.info(target)


def decoded(file):
    with soundfile.SoundFile(file) as sound:
        return sound.read(sound.frames, "float32")


@pytest.mark.parametrize(
    ("source", "subtype"),
    [
        ("in.mp3", None),
        ("in.ogg", "VORBIS"),
        ("in.ogg", "OPUS"),
        ("in.flac", "PCM_S8"),
        ("in.aiff", "PCM_24"),
        ("in.wav", "FLOAT"),
        ("in.wav", "ULAW"),
        ("in.wav", "MS_ADPCM"),
        ("in.wav", "GSM610"),
    ],
)
def test_each_format_becomes_each_other_with_its_sound_and_length(source, subtype):
    soundfile.write(source, tiny.hum(0.5), tiny.RATE, subtype)
    given = decoded(source)
    for target in ("out.wav", "out.flac", "out.ogg", "out.opus", "out.mp3", "out.AIF"):
        info = copy(source, target)
        assert (info.frames, info.samplerate) == (len(given), tiny.RATE), target
        assert intrusive.si_sdr(decoded(target), given) > 12, target


@pytest.mark.parametrize(
    ("subtype", "target", "written"),
    [("FLOAT", "a.wav", "FLOAT"), ("FLOAT", "a.flac", "PCM_24"), ("PCM_16", "a.opus", "OPUS")],
)
def test_the_depth_is_kept_as_far_as_the_format_allows(subtype, target, written):
    soundfile.write("in.wav", tiny.hum(0.1), tiny.RATE, subtype)
    assert copy("in.wav", target).subtype == written


def test_an_mp3_read_in_blocks_or_from_its_middle_is_as_it_is_read_whole():
    soundfile.write("in.mp3", tiny.hum(9) + tiny.hiss(9 * tiny.RATE), tiny.RATE)
    whole = decoded("in.mp3")
    copy("in.mp3", "out.wav")
    np.testing.assert_allclose(decoded("out.wav"), whole, atol=1e-4)
    with files.open_audio(Path("in.mp3")) as sound:
        np.testing.assert_allclose(
            files.read(sound, 999, 50_001)[:, 0], whole[50_001:51_000], 0, 1e-4
        )


@pytest.mark.parametrize(
    ("rate", "channels", "target"),
    [(96_000, 1, "a.mp3"), (8000, 9, "a.flac"), (44_100, 1, "a.opus"), (384_000, 1, "a.ogg")],
)
def test_a_format_that_cannot_hold_the_audio_is_refused_before_the_run_is_opened(
    rate, channels, target
):
    soundfile.write("in.wav", tiny.hiss((99, channels)), rate)
    message = f"cannot hold {channels}-channel audio at {rate:,} Hz"
    with pytest.raises(rlkernel.InputError, match=message):
        rlkernel_voice_rl.enhance("absent", "in.wav", out=target)


def test_progress_counts_every_sample_once():
    soundfile.write("in.wav", tiny.hiss((75_000, 2)), 8000)
    counts = []
    enhance_file(Path("in.wav"), Path("out.wav"), lambda block, rate: block, counts.append)
    assert counts == [64_000, 64_000, 22_000]


@pytest.mark.slow
def test_a_folders_mp3s_are_read_and_its_other_files_are_named(enhancing):
    for part in ("noisy", "clean"):
        soundfile.write(f"recordings/{part}/talk.mp3", tiny.hum(0.6), tiny.RATE)
    Path("recordings/noisy/memo.m4a").touch()
    run = rlkernel.run("voice/enhance", [enhancing, {"stop.updates": 1}], out="run", quiet=True)
    (warning,) = (each for each in run.events() if each["event"] == "skipped_files")
    assert warning["message"].endswith("memo.m4a")
    cleaned = invoke("voice", "enhance", "run", "recordings/noisy", "--out", "out")
    assert "not memo.m4a" in cleaned.output
    assert soundfile.info("out/talk.mp3").duration == 0.6
