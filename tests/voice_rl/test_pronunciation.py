from pathlib import Path

import numpy as np
import pytest
import soundfile

import rlkernel
import rlkernel_voice_rl
from rlkernel_voice_rl.metrics import wer
from rlkernel_voice_rl.metrics.asr import ASRModel
from tests.support import invoke
from tests.voice_rl import tiny


def lexicon(text):
    Path("lexicon.txt").write_text(text, "utf-8")


@pytest.mark.parametrize(
    ("language", "written", "heard"),
    [("zh", "这个问题", "這個問題"), ("sr", "Љубав и чај", "Ljubav i čaj")],
)
def test_another_script_of_the_same_language_is_no_error(language, written, heard):
    assert wer.count_errors(written, heard, language)[0] == 0
    assert wer.count_errors(written, heard[:-1], language)[0] == 1


def test_a_mistake_is_laid_to_the_words_that_it_replaced():
    aligned = wer.align("Ask Siobhan at once.", "ask shiv on at once", "en")
    assert dict(aligned[:3]) == {"ask": None, "siobhan": "shiv on", "at": None}
    assert wer.align("the car park", "The carpark!", "en") == [
        (word, None) for word in ("the", "car", "park")
    ]
    assert wer.align("Un café noir", "un noir", "fr") == [
        ("un", None),
        ("café", ""),
        ("noir", None),
    ]


def test_check_lists_the_words_that_are_misheard_most_times(judge, monkeypatch):
    slips = iter(["bat"])

    def transcribe(self, clips, rate, language, expected):
        assert len(clips) == len(expected)
        texts = [text.replace("Siobhan", "cyber").replace("flour", "flower") for text in expected]
        return [
            text.replace("cat", next(slips, "cat")) if "cat" in text else text for text in texts
        ]

    monkeypatch.setattr(ASRModel, "transcribe", transcribe)
    texts = tiny.lines(["ask Siobhan", "a cat", "Siobhan has flour", "a dog"])
    lexicon("Siobhan = shivon\nflour = flower")
    arguments = [tiny.voice("voice"), texts, "--judge", judge, "--lexicon", "lexicon.txt"]
    _, _, name, flour, _ = invoke("voice", "check", *arguments).stdout.splitlines()
    clip = Path("misheard/siobhan.wav")
    assert name.split() == ["Siobhan", "misheard", "cyber", "(6", "of", "6)", str(clip)]
    assert "flower (3 of 3, the same phonemes)" in flour
    assert soundfile.info(clip).duration > 0.6


@pytest.mark.slow
def test_a_runs_lexicon_applies_in_training_and_to_say_and_check(tuning, judge):
    lexicon("red = reeeeeeeed\nold = oooooooold\nwet = weeeeeeeet")
    plain, respelt = (
        rlkernel.run("voice/noise", [tuning, {"evaluate": False}, own], out=out, quiet=True)
        for out, own in [("plain", {}), ("run", {"trainer.lexicon": "lexicon.txt"})]
    )
    frames = [run.metrics()["steps"].value[-1] for run in (plain, respelt)]
    assert frames[1] > 1.3 * frames[0]

    def said(directory, text, **options):
        (file,) = rlkernel_voice_rl.say(directory, text, out="said.wav", **options)
        return soundfile.read(file)[0]

    assert np.array_equal(said("run", "red"), said("run", "reeeeeeeed"))
    assert len(said("plain", "red", lexicon="lexicon.txt")) > 1.5 * len(said("plain", "red"))
    (found,) = rlkernel_voice_rl.check("run", tiny.lines(["red"], "red.txt"), judge=judge)
    assert (found.word, found.phonemes, found.reason) == ("red", "reeeeeeeed", "misheard")
