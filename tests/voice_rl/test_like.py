import functools
from pathlib import Path

import numpy as np
import pytest
import soundfile
import yaml
from hypothesis import given
from hypothesis import strategies as st

import rlkernel
from rlkernel_voice_rl.audio import colour, spectra, warping
from rlkernel_voice_rl.metrics import speaker
from rlkernel_voice_rl.metrics.asr import ASRModel
from rlkernel_voice_rl.rl.actor import Shift
from rlkernel_voice_rl.tuning.like.recording import Recording
from rlkernel_voice_rl.voices.piper.component import Piper
from tests.voice_rl import tiny


def train(*overrides):
    return rlkernel.run("voice/style", list(overrides), out="run", quiet=True)


def rewards_of(run):
    return yaml.safe_load((run.path / "config.yaml").read_text("utf-8"))["rewards"]


@pytest.fixture
def liking(styling, monkeypatch):
    tiny.dictate(monkeypatch, tiny.imitation(styling["trainer.voice"], "me.flac"))
    return styling | {"trainer.like": "me.flac", "trainer.guards": False}


@given(st.integers(1, 7), st.integers(1, 7), st.integers(0, 99))
def test_warping_finds_the_cheapest_path(rows, columns, seed):
    first, second = np.split(np.random.default_rng(seed).normal(size=(rows + columns, 2)), [rows])

    @functools.cache
    def cheapest(i, j):
        steps = [(i - 1, j), (i, j - 1), (i - 1, j - 1)]
        before = min((cheapest(*each) for each in steps if min(each) >= 0), default=0)
        return before + np.linalg.norm(first[i] - second[j])

    i, j = warping.align(first, second)
    total = np.linalg.norm(first[i] - second[j], axis=1).sum()
    assert total == pytest.approx(cheapest(rows - 1, columns - 1))


def vowels(shift, seed):
    """Band levels with two formants that move about, ``shift`` bands above their usual places."""
    places = np.random.default_rng(seed).uniform([[6], [15]], [[11], [22]], (2000, 2, 1)) + shift
    return 2 * np.exp(-((np.arange(colour.BANDS) - places) ** 2) / 8).sum(1)


def test_the_filter_moves_formants_on_new_frames_as_no_equaliser_can():
    weight, bias = colour.fit(vowels(0, seed=0), vowels(2, seed=0))
    source, target = vowels(0, seed=1), vowels(2, seed=1)
    equalised = source + (target - source).mean(0)
    filtered = source + source @ weight.T + bias
    assert (filtered - target).std(1).mean() < 0.4 * (equalised - target).std(1).mean()


def test_bands_that_a_telephone_cut_off_are_left_alone():
    weight, bias = colour.fit(vowels(0, 0), vowels(1, 0) - 6 * (np.arange(colour.BANDS) >= 24))
    assert not weight[24:].any()
    assert not bias[24:].any()
    assert weight[:24].any()


@pytest.mark.parametrize("chosen", [None, 1])
def test_the_exported_filter_gives_its_gains_and_keeps_each_frames_power(chosen, tmp_path):
    model = str(tiny.voice(tmp_path, speakers=2 if chosen else 1, pitched=True))
    voice, file, texts = Piper().load(model, chosen), tmp_path / "tuned.onnx", ["new words."]
    plain = voice.speak(texts)[0]

    def filtered(weight, bias, voice=voice):
        Piper().load(model, chosen).export_stages({"colour": Shift(weight, bias)}, file, texts)
        return voice.speak(texts, file)[0]

    nothing, tilt = np.zeros((colour.BANDS, colour.BANDS)), np.linspace(1, -1, colour.BANDS)
    assert filtered(nothing, 0 * tilt) == pytest.approx(plain.clip(-1, 1), abs=1e-4)
    weight = np.random.default_rng(0).normal(0, 0.004, nothing.shape)
    after = filtered(weight, tilt)
    assert after == pytest.approx(colour.filtered(plain, tiny.RATE, weight, tilt), abs=1e-4)
    before, now = (colour.levels(each, tiny.RATE) for each in (plain, after))
    assert (now - before - before @ weight.T - tilt).mean(0)[2:12].std() < 0.08  # The buzz's bands.
    assert after.std() == pytest.approx(plain.std(), rel=0.02)
    if chosen:
        other = Piper().load(model, 0)
        assert np.array_equal(filtered(weight, tilt, other), other.speak(texts)[0])


def test_a_run_takes_its_targets_from_a_recording_and_never_needs_it_again(liking):
    run = train(liking)
    rewards = rewards_of(run)
    assert rewards["pitch"]["semitones"] == pytest.approx(-2, abs=0.3)
    assert rewards["pitch"]["range"] == pytest.approx(1, abs=0.15)
    assert rewards["pauses"]["sentence"] == pytest.approx(0.42, abs=0.06)
    assert rewards["pauses"]["colon"] is None
    with rlkernel.load(run.path) as trainer:
        seconds = sum(map(len, trainer.voice.speak(trainer.dataset.splits.train))) / tiny.RATE
        usual = 60 * 3 * len(trainer.dataset.splits.train) / seconds
    assert 0.5 < rewards["speaking_rate"]["words_per_minute"] / usual < 0.95
    cosines = {r.system: r.value for r in run.results() if r.measure.endswith("the recording")}
    assert cosines["trained"] > cosines["untrained"]

    Path("me.flac").unlink()
    stored = b"".join(file.read_bytes() for file in run.path.rglob("*") if file.is_file())
    assert b"quartz" not in stored
    exported = run.path / "artifacts/tiny-tuned.onnx"
    with rlkernel.load(run.path) as trainer, trainer.exported() as file:
        assert file.read_bytes() == exported.read_bytes()
    with rlkernel.load(run.path, {"trainer.tone_colour": 0}) as trainer, trainer.exported() as file:
        assert b".basis" not in file.read_bytes()
    assert rewards_of(rlkernel.resume(run.path, {"stop.updates": 6}, quiet=True)) == rewards
    assert b".basis" in exported.read_bytes()


def test_the_users_targets_overrule_the_recordings_even_at_their_defaults(liking):
    own = {"rewards.pitch.semitones": 0, "rewards.pauses.sentence": 2, "rewards.pauses.weight": 3}
    rewards = rewards_of(train(liking, own, {"evaluate": False, "stop.updates": 1}))
    assert rewards["pitch"]["semitones"] == 0
    assert rewards["pitch"]["range"] != 1
    assert (rewards["pauses"]["sentence"], rewards["pauses"]["weight"]) == (2, 3)
    assert rewards["pauses"]["comma"]


def test_the_speaker_encoder_is_needed_only_for_its_row(liking, monkeypatch):
    monkeypatch.setattr(speaker, "is_installed", lambda: False)
    monkeypatch.delattr(speaker, "embedding")
    run = train(liking, {"stop.updates": 1})
    assert not [each for each in run.results() if "cosine" in each.measure]
    assert b".basis" in (run.path / "artifacts/tiny-tuned.onnx").read_bytes()


@pytest.mark.parametrize("heard", ["♪ ♪", "thank you.", "la " * 60])
def test_sound_that_is_not_the_words_heard_in_it_is_refused(liking, monkeypatch, heard):
    tiny.dictate(monkeypatch, heard)
    with pytest.raises(rlkernel.InputError, match=r"me\.flac has 0 seconds of clear speech"):
        train(liking)
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("audio", "fault"),
    [
        (np.zeros(30 * tiny.RATE), "is silent"),
        (tiny.hum(5), "has 5 seconds of audio"),
        (np.pad(tiny.hum(5), 20 * tiny.RATE), "has 4 seconds of sound"),
        (tiny.hiss(30 * tiny.RATE), "music or noise"),
        (0.3 * np.sin(np.arange(30 * tiny.RATE) / 5), "music or noise"),
    ],
)
def test_what_cannot_be_speech_is_refused_before_it_is_heard(styling, monkeypatch, audio, fault):
    monkeypatch.delattr(ASRModel, "transcribe")
    soundfile.write("me.wav", audio, tiny.RATE)
    with pytest.raises(rlkernel.InputError, match=fault):
        train(styling, {"trainer.like": "me.wav"})


def test_a_long_recording_is_cut_at_its_pauses_and_its_breaks_are_shortened(tmp_path):
    pieces = [np.pad(tiny.hum(20), (0, gap * tiny.RATE)) for gap in (1, 30, 1)]
    audio = spectra.resample(np.concatenate(pieces), tiny.RATE, 44_100)
    soundfile.write(tmp_path / "me.wav", np.stack([0 * audio, audio], axis=1), 44_100)
    passages = Recording.read(tmp_path / "me.wav", tiny.RATE).passages
    assert [len(each) / tiny.RATE for each in passages] == pytest.approx([21, 22, 20], abs=0.2)
