"""No test case, nor any other form of it, is trained on."""

import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
import soundfile

import rlkernel
from rlkernel_voice_rl import sentences
from tests.support import ROOT
from tests.voice_rl import spies, tiny

BRIEF = {"stop.updates": 1, "evaluate": False}
ENHANCERS = [{}, {"trainer.base": spies.use("gate"), "trainer.equaliser_passes": 0}]


def train(recipe, *overrides):
    return rlkernel.run(f"voice/{recipe}", [BRIEF, *overrides], out="run", quiet=True)


def parts(*overrides):
    with rlkernel.load("run", list(overrides), trust=True) as trainer:
        split = trainer.corpus.split if hasattr(trainer, "corpus") else trainer.dataset.splits
        return split.train, split.validation, split.test


def removed(run):
    return [each["removed"] for each in run.events() if each["event"] == "held_out"]


def record(file, seed, seconds=0.5):
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(file, (tiny.hum(seconds, seed=seed) * 2**15).astype(np.int16), tiny.RATE)


def test_sentences_that_differ_in_case_spacing_or_punctuation_are_on_one_side(tuning):
    forms = {
        form: each
        for each in tiny.SENTENCES
        for form in (each, f"“{each.upper()}!”", each.replace(" ", ", "), each.replace(" ", "-"))
    }
    train("noise", tuning, {"trainer.data": tiny.lines(forms), "trainer.test_share": 0.4})
    sides = [{forms[form] for form in part} for part in parts()]
    assert [*map(len, sides)] == [5, 2, 5]
    assert set().union(*sides) == set(tiny.SENTENCES)


@pytest.mark.parametrize(
    ("goal", "file"), [("noise", sentences.SAMPLE), ("style", sentences.PROSE_SAMPLE)]
)
@pytest.mark.slow
def test_the_default_sentences_have_the_split_of_the_published_figures(tuning, goal, file):
    train("noise", tuning, {"trainer.data": None, "trainer.goal": goal, "trainer.test_share": 0.4})
    lines = sentences.read(file)
    test, validation, rest = rlkernel.hold_out(lines, (0.4, 120), (0.2, 24))
    assert parts() == tuple([lines[i] for i in part] for part in (rest, validation, test))


def test_with_test_data_its_sentences_are_left_out_and_all_others_are_used(tuning):
    given = ["A red fox!", "my old, jug", "a new one"]
    own = {"trainer.test_data": tiny.lines(given, "test.txt"), "trainer.test_share": 0.4}
    run = train("noise", tuning, own)
    training, validation, test = parts()
    assert {*training, *validation} == {*tiny.SENTENCES} - {"a red fox", "my old jug"}
    assert (test, removed(run)) == (given, [2])


def test_later_test_data_loses_the_sentences_that_were_trained_on(tuning):
    train("noise", tuning)
    seen = f"{parts()[0][0].title()}?"
    tiny.lines([*tiny.SENTENCES, "a new one"])
    assert parts({"trainer.test_data": tiny.lines([seen, "a new one"], "t")})[2] == ["a new one"]
    with pytest.raises(rlkernel.InputError, match="training saw all of it"):
        parts({"trainer.test_data": tiny.lines([seen], "t")})


@pytest.mark.slow
def test_with_two_sentences_the_table_says_that_nothing_is_held_out(tuning):
    few = {"trainer.data": tiny.lines(["a fox", "A fox!", "a jug"]), "trainer.guards": False}
    run = train("noise", tuning, few, {"evaluate": True})
    assert {each.held_out for each in run.results()} == {False}
    assert "nothing_held_out" in {each["event"] for each in run.events()}


@pytest.mark.parametrize("trainer", ENHANCERS)
@pytest.mark.slow
def test_a_recordings_segments_and_copies_are_on_one_side(enhancing, trainer):
    for seed in range(4):
        for name in (f"{seed}.wav", f"{seed}.ogg", f"{seed} copy.flac"):
            record(f"long/clean/{name}", seed, seconds=8.1)
    own = {"env.data": "long", "env.test_share": 0.25, "rewards.speech_quality": None}
    train("enhance", enhancing, trainer, own)
    sides = [[segment.files[0].name[0] for segment in part] for part in parts()]
    assert [*map(len, sides)] == [12, 6, 6]
    assert [len({*side}) for side in sides] == [2, 1, 1]
    assert len(set().union(*sides)) == 4


@pytest.mark.parametrize("trainer", ENHANCERS)
@pytest.mark.slow
def test_a_copy_in_test_data_is_left_out_and_all_other_recordings_are_used(enhancing, trainer):
    record("test/new.wav", 9)
    shutil.copy("recordings/noisy/clip2.mp3", "test/renamed.mp3")
    own = {"env.test_data": "test", "rewards.speech_quality": None}
    run = train("enhance", enhancing, trainer, own)
    training, validation, test = parts()
    used = {segment.files[0].stem for segment in training + validation}
    assert (used, len(test), removed(run)) == ({"clip0", "clip1", "clip3", "clip4"}, 2, [1])

    shutil.copy("recordings/clean/clip0.wav", "test/seen.wav")
    shutil.rmtree("recordings")
    assert parts()[2] == test


@pytest.mark.parametrize("trainer", ENHANCERS)
@pytest.mark.slow
def test_with_one_long_recording_the_table_says_that_nothing_is_held_out(enhancing, trainer):
    record("one/clean/talk.wav", 0, seconds=8.1)
    own = {"env.data": "one", "rewards.speech_quality": None, "evaluate": True}
    assert {each.held_out for each in train("enhance", enhancing, trainer, own).results()} == {
        False
    }


@pytest.mark.slow
def test_a_stored_run_keeps_the_split_that_it_was_trained_with():
    with tarfile.open(ROOT / "tests/project/stored/format-1-voice.tar.xz") as archive:
        archive.extractall(filter="data")
    test, validation, rest = rlkernel.hold_out(tiny.SENTENCES, (0.1, 120), (0.2, 24))
    assert parts() == tuple([tiny.SENTENCES[i] for i in part] for part in (rest, validation, test))
