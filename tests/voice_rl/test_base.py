"""Adapting a pretrained enhancer."""

import runpy
from pathlib import Path

import attrs
import numpy as np
import onnx
import pytest
import soundfile

import rlkernel
from rlkernel_voice_rl.enhancing.bases import blend, enhancer
from rlkernel_voice_rl.enhancing.data import transcripts
from tests.support import ROOT, invoke
from tests.voice_rl import spies, tiny

QUICK = {"trainer.equaliser_passes": 0, "rewards.speech_quality": None, "evaluate": False}


@attrs.frozen
class Late:
    samples: int = 100

    def __call__(self, audio):
        return np.roll(audio, self.samples)


def train(*overrides):
    gate = {"trainer.base.use": spies.use("gate")}
    return rlkernel.run("voice/enhance", [gate, *overrides], out="run", quiet=True)


def test_no_action_gives_the_base_and_a_fixed_one_a_blend_with_the_input():
    noisy = tiny.hum(1) + tiny.hiss(tiny.RATE)
    cleaned = spies.gate(noisy).astype(np.float32)
    output = enhancer.BaseOutput.of(noisy, cleaned)
    np.testing.assert_allclose(output.audio(output.choice.mean), cleaned, atol=1e-5)
    louder = enhancer.fixed_action(0.25, np.full(enhancer.KNOTS, np.log(2)))
    np.testing.assert_allclose(output.audio(louder), 1.5 * cleaned + 0.5 * noisy, atol=1e-5)


def test_the_search_finds_the_best_blend_and_equaliser():
    equaliser = np.linspace(-0.5, 0.5, enhancer.KNOTS)
    wanted = enhancer.fixed_action(0.2, equaliser)
    share, found = blend.search(lambda action: -abs(action - wanted).sum(), equaliser * -9, 3)
    assert share == 0.2
    np.testing.assert_allclose(found, equaliser, atol=0.1)


@pytest.mark.parametrize("rate", [8000, 16_000, 48_000])
def test_sound_above_the_bases_band_is_kept_and_takes_its_gain(rate):
    audio = tiny.hiss(rate + 1) if rate >= tiny.RATE else tiny.hum(1, rate)
    halved = enhancer.at_any_rate(lambda low: low / 2, audio, rate)
    assert np.std(halved - audio / 2) < 0.02 * audio.std()


@pytest.mark.slow
def test_rl_beats_the_base_and_the_result_cleans_files_once_its_code_is_trusted(enhancing):
    longer = {"stop.updates": 40, "validate.every_updates": 20, "trainer.batch_size": 2}
    overrides = {
        "trainer.supervised_control": True,
        "trainer.learning_rate": 0.03,
        "evaluate": True,
    }
    run = train(
        enhancing, QUICK, longer, overrides, tiny.unseen_recordings(), {"trainer.base.floor": 0.3}
    )
    rows = {(each.system, each.measure): each.value for each in run.results()}
    assert run.results()[0].measure == "reward fidelity"
    for better in ("best blend", "supervised", "trained"):
        assert rows[better, "SI-SDR"] > rows["untrained", "SI-SDR"] > rows["input", "SI-SDR"]
    assert ("change from best blend", "STOI") in rows
    clips = {file.stem for file in (run.path / "artifacts/clips").iterdir()}
    assert clips == {"before", "base", "after"}

    command = ["voice", "enhance", "run", "recordings/noisy", "--out", "out"]
    assert "--trust" in invoke(*command).output
    assert invoke(*command, "--trust").exit_code == 0
    for file in Path("recordings/noisy").iterdir():
        (noisy, rate), (cleaned, new_rate) = map(soundfile.read, (file, Path("out", file.name)))
        assert (cleaned.shape, new_rate) == (noisy.shape, rate)
        assert not np.allclose(cleaned, noisy, atol=0.01)


@pytest.mark.parametrize("parts", [["field"], ["clean"]])
@pytest.mark.slow
def test_a_reward_is_given_whole_clips_with_their_transcripts(enhancing, judge, parts):
    folder = Path(tiny.recordings("mine", parts))
    soundfile.write(folder / parts[0] / "long.wav", tiny.hum(9), tiny.RATE)
    prefix = "field/" * (parts == ["field"])
    lines = [f"{prefix}clip{n}|take {n}" for n in range(5)] + [f"{prefix}long.wav\tlong"]
    Path("check.py").write_text(
        "def whole(batch):\n"
        "    assert batch.language == 'fr' and batch.text\n"
        "    assert (batch.lengths[0] == 9 * 16000) == (batch.text == 'long')\n"
        "    return [0]",
        "utf-8",
    )
    overrides = {
        "env.data": str(folder),
        "env.transcripts": tiny.lines(lines, "mine/metadata.csv"),
        "env.language": "fr",
        "rewards": {"word_errors": {"recogniser": judge}, "whole": {"use": "check.py:whole"}},
        "evaluate": True,
    }
    run = train(enhancing, QUICK, overrides)
    assert ("best blend", "reward word_errors") in {(r.system, r.measure) for r in run.results()}
    assert "skipped_files" not in {each["event"] for each in run.events()}


@pytest.mark.slow
def test_rl_can_start_from_the_best_blend_and_a_judge_heads_the_table(enhancing, judge):
    Path("mine.py").write_text("def clean(audio): return audio / 100", "utf-8")
    Path("loud.py").write_text("def level(batch): return batch.audio.std(1)", "utf-8")
    overrides = {
        "trainer.base.use": "mine.py:clean",
        "trainer.judge": judge,
        "trainer.learning_rate": 1e-9,
        "env.transcripts": tiny.lines([f"clip{n}|a word" for n in range(5)]),
        "rewards": {"word_errors": None, "level": {"use": "loud.py:level"}},
    }
    results = rlkernel.run("voice/asr", [enhancing, overrides], out="run", quiet=True).results()
    assert {each.measure for each in results if each.headline} == {"word errors"}
    level = {each.system: each.value for each in results if each.measure == "reward level"}
    assert level["trained"] == pytest.approx(level["input"], rel=1e-3)


@pytest.mark.slow
def test_a_judge_needs_transcripts_and_a_model_of_its_own(enhancing, judge):
    def refused(overrides, message):
        with pytest.raises(rlkernel.InputError, match=message):
            rlkernel.run("voice/asr", [enhancing, {"trainer.judge": judge}, overrides], quiet=True)

    refused({}, "env.transcripts=FILE")
    said = {"env.transcripts": tiny.lines([f"clip{n}|a word" for n in range(5)])}
    refused(said | {"rewards.word_errors.recogniser": judge}, "cannot judge")
    ctc = tiny.recogniser(Path("ctc"))
    refused(said | {"rewards.word_errors.recogniser": ctc}, "needs a Whisper model")


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["a|one"], "has no line for b.wav"),
        (["a|one", "b two"], r"line 2: write it as NAME\|TEXT"),
        (["a|one", "a|two"], "line 2: 'a' has another text"),
    ],
)
def test_a_bad_file_of_transcripts_is_named(lines, message):
    with pytest.raises(rlkernel.InputError, match=message):
        transcripts.read(Path(tiny.lines(lines)), [Path("a.wav"), Path("b.wav")])


@pytest.mark.parametrize(
    ("body", "message"),
    [("None", "returned nothing"), ("audio[::2]", "must return as many"), ("audio / 0", "NaN")],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_base_that_returns_no_audio_is_refused(enhancing, body, message):
    Path("mine.py").write_text(f"def clean(audio): return {body}", "utf-8")
    with pytest.raises(rlkernel.InputError, match=message):
        train(enhancing, {"trainer.base.use": "mine.py:clean"})


def test_a_component_is_a_base_too_and_one_with_a_delay_is_refused(enhancing):
    late = {"trainer.base.use": f"{__name__}:Late", "stop.updates": 1}
    with pytest.raises(rlkernel.InputError, match="100 samples behind its input"):
        train(enhancing, QUICK, late)
    assert train(enhancing, QUICK, late, {"trainer.base.samples": 0}).status() == "finished"


def test_the_example_streams_frames_and_caches_through_a_model_with_gtcrns_inputs():
    onnx.save(tiny.streaming_model(), "model.onnx")
    enhance = runpy.run_path(str(ROOT / "examples/gtcrn/gtcrn.py"))["enhance"]
    audio = tiny.hiss(5000)
    cleaned = enhance(audio, Path("model.onnx"))
    np.testing.assert_allclose(cleaned[256:], audio[256:], atol=1e-5)
    assert not np.allclose(cleaned[:256], audio[:256], atol=1e-3)
    assert enhance(audio[:3], Path("model.onnx")).shape == (3,)
