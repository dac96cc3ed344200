"""The config's rewards in the closing table, and the template of a new one."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import rlkernel
from rlkernel_voice_rl import AudioBatch
from rlkernel_voice_rl.voices.piper.component import Piper
from tests.support import invoke
from tests.voice_rl import spies, tiny

TREBLE = {"rewards.treble.use": spies.use("Treble")}


def train(recipe, *overrides):
    return rlkernel.run(f"voice/{recipe}", list(overrides), out="run", quiet=True)


def values(results):
    return {(each.system, each.measure): each.value for each in results}


def test_a_voice_tuned_for_its_own_reward_is_judged_by_it_on_the_exported_file(tuning):
    alone = {
        "rewards.intelligibility": None,
        "trainer.learning_rate": 0.05,
        "trainer.test_data": tiny.lines(tiny.SENTENCES[:6], "test.txt"),
        "stop.updates": 12,
    }
    run = train("noise", tuning, TREBLE, alone)
    assert run.record()["summary"]["verdict"] == "Verdict on reward treble: better than untrained."
    voice, rows = Piper().load("voice/tiny.onnx", None), values(run.results())
    for system, file in [("untrained", None), ("trained", run.path / "artifacts/tiny-tuned.onnx")]:
        batches = [
            AudioBatch(
                audio=clip[None],
                lengths=np.array([len(clip)]),
                sample_rate=tiny.RATE,
                hop=voice.hop,
            )
            for clip in voice.speak(tiny.SENTENCES[:6], file)
        ]
        expected = np.mean([spies.Treble().compute_reward(batch).mean() for batch in batches])
        assert rows[system, "reward treble"] == pytest.approx(expected)


def test_several_rewards_have_a_weighted_total_after_the_usual_headline(tuning):
    results = train("noise", tuning, TREBLE, {"rewards.treble.weight": -2}).results()
    rows = values(results)
    assert results[0].measure == "word errors at 0 dB"
    for system in ("untrained", "trained", "change from untrained"):
        total = rows[system, "reward intelligibility"] - 2 * rows[system, "reward treble"]
        assert rows[system, "reward total"] == pytest.approx(total)
    assert {each.better for each in results if each.measure == "reward treble"} == {"lower"}
    without = rlkernel.evaluate("run", {"rewards": None}, trust=True)
    assert values(without) == {key: value for key, value in rows.items() if "reward" not in key[1]}


@pytest.mark.parametrize("tune", ["sound", "timing"])
@pytest.mark.slow
def test_a_reference_has_the_timing_of_the_exported_voice(tuning, tune):
    overrides = {"trainer.model.tune": tune, "rewards.fidelity.weight": 0, "stop.updates": 1}
    rows = values(train("noise", tuning, overrides, {"trainer.learning_rate": 1e-6}).results())
    # The export has no latent noise and other durations, and the original has that noise.
    assert rows["trained", "reward fidelity"] == pytest.approx(1, abs=1e-4)
    assert 0.9 < rows["untrained", "reward fidelity"] < 0.9999


@pytest.mark.parametrize(("recipe", "fixture"), [("noise", "tuning"), ("enhance", "enhancing")])
@pytest.mark.slow
def test_a_reward_that_fails_on_the_test_clips_fails_the_evaluation(recipe, fixture, request):
    Path("mine.py").write_text("def small(batch): return [abs(a).mean() for a in batch.actions]")
    with pytest.raises(rlkernel.RunError, match="reward 'small' failed"):
        train(recipe, request.getfixturevalue(fixture), {"rewards.small.use": "mine.py:small"})
    assert rlkernel.evaluate("run", {"rewards.small": None}, trust=True)


@pytest.mark.slow
def test_a_reward_that_scores_only_some_systems_compares_none(tuning):
    Path("mine.py").write_text(
        "def noisy(batch):\n"
        "    return [None if abs(a - b).max() < 1e-3 else 1 for a, b in batch.pairs()]"
    )
    still = {"trainer.learning_rate": 1e-9, "rewards.noisy.use": "mine.py:noisy"}
    run = train("noise", tuning, still)
    assert [each.system for each in run.results() if "noisy" in each.measure] == ["untrained"]
    (warning,) = (each for each in run.events() if each["event"] == "reward_not_evaluated")
    assert warning["message"].endswith("noisy gave None for every test case of: trained")


@pytest.mark.slow
def test_clips_that_a_reward_gives_none_are_left_out_of_its_rows(tuning):
    Path("mine.py").write_text(
        "def foxes(batch): return [3.0 if 'fox' in batch.text else None for _ in batch.audio]\n"
        "def never(batch): return [None for _ in batch.audio]",
        "utf-8",
    )
    mine = {f"rewards.{name}.use": f"mine.py:{name}" for name in ("foxes", "never")}
    run = train("noise", tuning, mine, {"trainer.test_data": tiny.lines(tiny.SENTENCES[:4], "t")})
    rows = values(run.results())
    assert np.isfinite([*rows.values()]).all()
    assert rows["trained", "reward foxes"] == pytest.approx(3)
    total = rows["trained", "reward intelligibility"] + 3 / 4
    assert rows["trained", "reward total"] == pytest.approx(total)
    (warning,) = (each for each in run.events() if each["event"] == "reward_not_evaluated")
    assert "never" in warning["message"]


@pytest.mark.slow
def test_an_enhancers_rewards_are_compared_with_every_other_system(enhancing):
    overrides = {"rewards.speech_quality.weight": 2, "trainer.supervised_control": True}
    results = train("enhance", enhancing, overrides).results()
    rows = values(results)
    assert results[0].measure == "PESQ"
    for system in ("untrained", "spectral gating", "warm start", "supervised", "matched equaliser"):
        change = rows["trained", "PESQ"] - rows[system, "PESQ"]
        assert rows[f"change from {system}", "reward speech_quality"] == pytest.approx(change)
    assert (
        rlkernel.evaluate("run", {"rewards.speech_quality": None})[0].measure == "reward fidelity"
    )


@pytest.mark.slow
def test_a_new_reward_for_audio_passes_its_tests_and_trains(tuning, monkeypatch, request):
    assert invoke("new", "reward", "bright", "--for", "audio").exit_code == 0
    monkeypatch.syspath_prepend("bright")
    request.addfinalizer(lambda: sys.modules.pop("rlkernel_bright", None))
    tests = runpy.run_path("bright/tests/test_bright.py")
    for test in [each for name, each in tests.items() if name.startswith("test_")]:
        test()
    assert 'bright = "rlkernel_bright:score"' in Path("bright/pyproject.toml").read_text("utf-8")
    run = train("noise", tuning, {"rewards.bright.use": "rlkernel_bright:score"})
    assert 0 < values(run.results())["trained", "reward bright"] < 1
