import json
import sys
from pathlib import Path

import numpy as np
import onnx
import piper
import pytest

import rlkernel
from rlkernel_voice_rl import AudioBatch, Phoneme
from rlkernel_voice_rl.audio import alignment
from rlkernel_voice_rl.metrics import pitch, silence
from rlkernel_voice_rl.rewards.pitch import Pitch
from rlkernel_voice_rl.rewards.speaking_rate import SpeakingRate
from rlkernel_voice_rl.rl.actor import Shift
from rlkernel_voice_rl.tuning.stages import Stages
from rlkernel_voice_rl.voices.piper.component import Piper
from rlkernel_voice_rl.voices.piper.pauses import lengthening
from tests.voice_rl import spies, tiny

TEXT = "big, new words, 3.5 of them."


def train(*overrides):
    return rlkernel.run("voice/style", list(overrides), out="run", quiet=True)


def values(results):
    return {(each.system, each.measure): each.value for each in results}


def stock(file, text=TEXT, **settings):
    config = piper.SynthesisConfig(normalize_audio=False, **settings)
    return next(iter(piper.PiperVoice.load(file).synthesize(text, config))).audio_float_array


def glide(level, span):
    """A buzz whose pitch rises evenly, through ``span`` semitones about ``level`` above 150 Hz."""
    hertz = 150 * 2 ** ((level + span * np.linspace(-0.5, 0.5, tiny.RATE)) / 12)
    phase = 2 * np.pi * hertz.cumsum() / tiny.RATE
    return sum(0.2 * np.sin(k * phase) / k for k in range(1, 9)).astype(np.float32)


def batch_of(clip, **fields):
    lengths = np.array([len(clip)])
    return AudioBatch(audio=clip[None], lengths=lengths, sample_rate=tiny.RATE, hop=160, **fields)


def test_both_trackers_find_a_known_level_and_range_and_no_pitch_in_silence():
    clip = np.pad(glide(3, 10), (0, 8000))
    for hertz in (batch_of(clip).pitch()[0], pitch.track_with_praat(clip, tiny.RATE)):
        level, span = pitch.level_and_range(pitch.semitones(hertz / 1.5))
        assert (level, span) == pytest.approx((3, 8), abs=0.4)
        assert np.isnan(hertz[-30:]).all()


def test_the_pitch_reward_peaks_at_the_level_and_range_that_were_asked_for():
    def score(level, span):
        batch = batch_of(glide(level, span), original=glide(0, 8))
        return Pitch(semitones=-2, range=0.5).compute_reward(batch).mean()

    assert score(-2, 4) > -0.003
    assert max(score(-1, 4), score(-3, 4), score(-2, 3), score(-2, 5.5)) < -0.01
    assert not Pitch().compute_reward(batch_of(tiny.hiss(8000), original=glide(0, 8))).any()


def test_a_pause_is_the_silence_around_a_mark_and_only_a_mark_before_a_break_makes_one():
    clip = np.concatenate([glide(0, 0), np.zeros(4800), glide(0, 0)])
    assert silence.seconds_at(clip, tiny.RATE, 1.1, 1.15) == pytest.approx(0.3)
    assert silence.seconds_at(clip, tiny.RATE, 0.2, 0.9) == 0
    phonemes = [Phoneme(symbol, n, n + 1) for n, symbol in enumerate("a, 3.5,0?$")]
    assert alignment.pauses(phonemes, "comma") == [(1, 3)]
    assert alignment.pauses(phonemes, "sentence") == [(8, 10)]


@pytest.mark.slow
def test_pitch_pauses_and_pace_are_learnt_in_one_run_and_stock_piper_speaks_them(styling):
    style = {
        "rewards.pitch.semitones": -2,
        "rewards.pauses.comma": 0.4,
        "rewards.speaking_rate.words_per_minute": 90,
        "trainer.learning_rate": 0.03,
        "trainer.test_share": 0.3,
        "stop.updates": 100,
        "validate.every_updates": 100,
    }
    run = train(styling, style)
    rows, level = values(run.results()), "pitch, semitones (asked -2)"
    assert run.results()[0].measure == level
    assert rows["trained", level] == pytest.approx(-2, abs=0.4)
    assert f"Met: {level} is -" in run.verdict()
    assert " of 4 met." in run.verdict()
    assert abs(rows["best knobs", level]) < 1
    assert rows["untrained", "comma pause, seconds (asked 0.4)"] == 0
    assert rows["trained", "comma pause, seconds (asked 0.4)"] == pytest.approx(0.4, abs=0.08)
    for system in ("best knobs", "trained"):
        assert rows[system, "words a minute (asked 90)"] == pytest.approx(90, rel=0.15)
    measures = {measure for _, measure in rows}
    assert {"word errors in quiet", "DNSMOS", "speaker cosine"} <= measures
    assert "word errors at 0 dB" not in measures
    assert {f.name for f in (run.path / "artifacts/clips").iterdir()} == {"before.wav", "after.wav"}

    tuned = run.path / "artifacts/tiny-tuned.onnx"
    settings = (json.loads(Path(f"{f}.json").read_bytes()) for f in (tuned, "pitched/tiny.onnx"))
    assert next(settings) == next(settings) | {"dataset": "tiny-tuned"}
    speech = stock(tuned)
    assert silence.seconds_at(speech, tiny.RATE, 0.3, 1.5) == pytest.approx(0.4, abs=0.08)
    voice = Piper().load(str(tuned), None)  # It can be tuned again, and it keeps its variety.
    first, second = voice.speak([TEXT, TEXT])
    assert len(first) != len(second) or not np.array_equal(first, second)


@pytest.mark.parametrize("speaker", [None, 1])
def test_the_exported_graph_does_what_the_stages_do_in_training(speaker):
    original = tiny.voice("voice", speakers=3 if speaker else 1)
    settings = json.loads(Path(f"{original}.json").read_bytes())
    settings["inference"] |= {"noise_w": 0, "noise_scale": 0}
    Path(f"{original}.json").write_text(json.dumps(settings), "utf-8")
    voice, rng = Piper("both").load(str(original), speaker), np.random.default_rng(0)
    shifts = {
        stage: Shift(
            rng.uniform(-0.1, 0.4, (actions, features)).astype(np.float32),
            np.full(actions, 0.1 * (stage in voice.tuned_stages), np.float32),
        )
        for stage, (features, actions) in voice.stage_sizes.items()
    }
    voice.export_stages(shifts, tuned := Path("tuned.onnx"), [])
    onnx.checker.check_model(tuned)
    line = voice.restage(voice.prepare(TEXT), "sound", shifts)
    choice, sound = line.choice, shifts["sound"]
    take = line.render(choice.mean + choice.states @ sound.weight.T + sound.bias)
    np.testing.assert_allclose(stock(tuned, speaker_id=speaker), take.audio, atol=1e-4)
    assert voice.time_phonemes([TEXT], tuned) == [take.phonemes]
    assert take.phonemes[-1].end == pytest.approx(len(take.audio) / tiny.RATE)
    if speaker:
        assert np.array_equal(stock(tuned, speaker_id=2), stock(original, speaker_id=2))


PROSE = (
    '"Come in," said Dr. Smith, and Mrs. Hale sat down. J.K. Brown had tea. So did I. '
    "Is it you? Ask T. S. Eliot to call a doctor."
)
ENDS_IN_A_TITLE = [True, True, False, True, False, False, False, True, True, False]


def espeak_voice():
    file = tiny.voice("voice")
    settings = json.loads(Path(f"{file}.json").read_bytes()) | {"phoneme_type": "espeak"}
    reader = piper.PiperVoice(None, piper.PiperConfig.from_dict(settings))
    used = {each for sentence in reader.phonemize(PROSE) for each in sentence}
    symbols = dict.fromkeys(["_", "^", "$", *sorted(used), ";"])
    settings["phoneme_id_map"] = {symbol: [number] for number, symbol in enumerate(symbols)}
    settings["inference"] |= {"noise_w": 0, "noise_scale": 0}
    Path(f"{file}.json").write_text(json.dumps(settings), "utf-8")
    return file


def test_stock_piper_pauses_after_a_title_or_an_initial_as_the_original_does(caplog):
    original, tuned = espeak_voice(), Path("tuned.onnx")
    voice, shifts = Piper().load(str(original), None), {"pauses": lengthening({"sentence": 2})}
    voice.export_stages(shifts, tuned, [])
    onnx.checker.check_model(tuned)
    before, after = (
        [len(each.audio_float_array) for each in piper.PiperVoice.load(file).synthesize(PROSE)]
        for file in (original, tuned)
    )
    assert np.equal(before, after).tolist() == ENDS_IN_A_TITLE
    line = voice.restage(voice.prepare(PROSE), "sound", shifts)
    take = line.render(line.choice.mean)
    assert len(take.audio) == sum(after)
    assert [len(alignment.pauses(take.phonemes, k)) for k in ("title", "sentence")] == [5, 5]
    assert "no phoneme" not in caplog.text


@pytest.mark.slow
def test_calibration_meets_targets_that_training_fell_short_of_and_is_kept_with_the_run(styling):
    style = {"rewards.pauses.comma": 0.8, "rewards.pauses.sentence": 0.5, "stop.updates": 30}
    run = train(styling, style, {"trainer.test_share": 0.3, "trainer.pacing.learning_rate": 0.07})
    assert run.verdict().startswith("Verdict on targets: 2 of 2 met.")
    with rlkernel.load(run.path) as trainer, trainer.exported() as file:
        assert file.read_bytes() == (run.path / "artifacts/tiny-tuned.onnx").read_bytes()
        trainer.stages.corrections = {}
        assert "0 of 2 met" in rlkernel.verdict(trainer.evaluate())


@pytest.mark.slow
def test_a_pause_with_a_target_has_one_length_however_short_the_training(styling):
    run = train(styling, {"rewards.pauses.comma": 0.8, "stop.updates": 8, "evaluate": False})
    voice = Piper().load(str(run.path / "artifacts/tiny-tuned.onnx"), None)
    timed = voice.time_phonemes(["a, red, fox, my, old, jug."] * 3)
    lengths = np.diff([span for each in timed for span in alignment.pauses(each, "comma")])
    assert lengths == pytest.approx(0.8, abs=0.06)
    assert np.ptp(lengths) < 1e-6


@pytest.mark.slow
def test_a_style_is_kept_although_the_original_suits_the_validation_sentences(styling, monkeypatch):
    monkeypatch.setattr(Stages, "validate", lambda stages, *_: -0.1 * len(stages.shifts()))
    run = train(styling, {"rewards.pauses.comma": 0.5, "stop.updates": 8})
    assert run.verdict().startswith("Verdict on targets: 1 of 1 met.")


def test_the_timing_of_a_noisy_voice_is_that_of_what_it_speaks():
    voice, texts = Piper().load(str(tiny.voice("voice")), None), [TEXT, "one more"]
    ends = [phonemes[-1].end * tiny.RATE for phonemes in voice.time_phonemes(texts)]
    assert ends == pytest.approx([*map(len, voice.speak(texts))])


@pytest.mark.slow
def test_pauses_at_one_mark_leave_all_else_as_it_was(styling):
    run = train(styling, {"rewards.pauses.comma": 0.5, "stop.updates": 12, "evaluate": False})
    files = run.path / "artifacts/tiny-tuned.onnx", "pitched/tiny.onnx"
    still = {"noise_scale": 0, "noise_w_scale": 0}
    assert np.array_equal(*(stock(file, "no comma. here.", **still) for file in files))
    tuned, original = (len(stock(file, **still)) for file in files)
    assert tuned > original


@pytest.mark.slow
def test_a_style_goes_with_the_noise_reward_and_a_users_own_on_pitch_and_timing(styling):
    Path("mine.py").write_text(
        "import numpy as np\n"
        "def high(batch): return np.nan_to_num(batch.pitch()) / 1000\n"
        "def drawl(batch):\n"
        "    return [sum(p.end - p.start for p in each if p.symbol in 'aeiou')"
        " for each in batch.phonemes]",
        "utf-8",
    )
    rewards = {f"rewards.{name}.use": f"mine.py:{name}" for name in ("high", "drawl")}
    rewards |= {"rewards.pauses.comma": 0.2, "rewards.intelligibility.weight": 1}
    rewards["rewards.drawl.weight"] = 50
    both = {"trainer.model.tune": "both", "trainer.learning_rate": 0.05, "stop.updates": 16}
    run = train(styling, rewards, both, {"validate.every_updates": 16, "trainer.guards": False})
    rows = values(run.results())
    assert ("trained", "DNSMOS") not in rows
    assert ("matched equaliser", "word errors at 0 dB") in rows
    assert ("trained", "comma pause, seconds (asked 0.2)") in rows
    assert rows["change from untrained", "reward drawl"] > 0
    assert 0.05 < rows["untrained", "reward high"] < 0.25
    assert (run.path / "artifacts/clips/after-in-noise.wav").exists()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({}, "ask for a style"),
        ({"rewards.pauses.weight": 1}, "needs a length"),
        ({"rewards.pauses.comma": 400}, "comma: must be <= 3"),
        ({"rewards.pitch.semitones": 12}, r"semitones: \+12 is out of reach"),
        ({"rewards.speaking_rate.words_per_minute": 5000}, "5000 is out of reach"),
        (
            {"rewards.speaking_rate.words_per_minute": 90, "rewards.pauses.comma": 3},
            r"with those pauses, this voice says \d\d$",
        ),
        ({"rewards.pauses.colon": 0.3}, "none of the 9 training sentences has the mark ':'"),
        (
            {"rewards.pauses.comma": 0.3, "trainer.model": {"use": spies.use("Whistle")}},
            "needs a Piper voice",
        ),
    ],
)
def test_a_style_that_cannot_be_learnt_is_refused_before_training(styling, overrides, message):
    with pytest.raises(rlkernel.InputError, match=message):
        train(styling, overrides)
    assert not Path("run").exists()


def test_a_missing_praat_says_what_to_install(styling, monkeypatch):
    monkeypatch.setitem(sys.modules, "parselmouth", None)
    with pytest.raises(rlkernel.InputError, match="pip install praat-parselmouth"):
        train(styling, {"rewards.pitch.semitones": 1})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a — red — fox.", 3),
        ("a—red--fox...", 3),
        ("« a » - red … fox !", 3),
        ("a well-known fox's 1,000 cubs", 5),
        ("cats & dogs + foxes", 5),
    ],
)
def test_a_pace_counts_the_words_that_are_spoken(text, words):
    second = np.zeros((1, tiny.RATE))
    batch = AudioBatch(
        audio=second, lengths=np.array([tiny.RATE]), sample_rate=tiny.RATE, hop=128, text=text
    )
    assert SpeakingRate(60 * words).compute_reward(batch) == pytest.approx([0])


@pytest.mark.slow
def test_the_tables_pace_does_not_count_dashes(styling):
    lines = [each.replace(" ", " — ") for each in tiny.SENTENCES]
    own = {"trainer.data": tiny.lines(lines[1:]), "trainer.test_data": tiny.lines(lines[:1], "t")}
    pace = {"rewards.speaking_rate.words_per_minute": 90, "trainer.guards": False}
    rows = values(train(styling, own, pace).results())
    (clip,) = Piper().load(styling["trainer.voice"], None).speak(lines[:1])
    minutes = len(clip) / tiny.RATE / 60
    assert rows["untrained", "words a minute (asked 90)"] == pytest.approx(3 / minutes)
    assert rows["best knobs", "words a minute (asked 90)"] == pytest.approx(90, rel=0.2)


def test_a_pace_is_refused_where_words_cannot_be_counted(styling):
    chinese = {"trainer.voice": str(tiny.voice("chinese", language="zh_CN"))}
    with pytest.raises(rlkernel.InputError, match="cannot count the words of 'zh'"):
        train(styling, chinese, {"rewards.speaking_rate.words_per_minute": 90})


@pytest.mark.parametrize(
    ("style", "is_guarded"),
    [
        ({"rewards.pauses.comma": 0.3}, False),
        ({"rewards.pauses.comma": 0.3, "trainer.guards": True}, True),
        ({"rewards.speaking_rate.words_per_minute": 60}, False),
        ({"rewards.speaking_rate.words_per_minute": 300}, True),
    ],
)
@pytest.mark.slow
def test_timing_alone_has_guards_only_if_asked_or_much_faster(styling, style, is_guarded):
    longer = {"stop.updates": 20, "validate.every_updates": 20}
    rows = values(train(styling, style, longer).results())
    assert (("trained", "word errors in quiet") in rows) == is_guarded
