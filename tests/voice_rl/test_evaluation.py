import numpy as np
import pytest

from rlkernel_voice_rl.tuning.evaluation import Evaluator
from rlkernel_voice_rl.voices.piper.component import Piper
from tests.voice_rl import tiny


@pytest.fixture
def evaluate(in_an_empty_folder):
    voice = Piper().load(str(tiny.voice("voice")), None)
    return lambda texts: Evaluator(voice, texts, lambda: tiny.hiss(9000), 0)


def test_the_first_sentences_sound_alike_whether_or_not_the_rest_are_spoken(evaluate):
    evaluator = evaluate(tiny.SENTENCES)
    alone, whole, cut = evaluator.first(2).read(), evaluator.read(), evaluator.first(2).read()
    assert len(whole.clips) == len(tiny.SENTENCES)
    assert alone.phonemes == cut.phonemes
    assert np.array_equal(np.concatenate(alone.clips), np.concatenate(cut.clips))
    assert cut.clips[0] is whole.clips[0]


def test_timing_gives_the_lengths_of_the_speech(evaluate):
    timed, spoken = evaluate(tiny.SENTENCES).time(), evaluate(tiny.SENTENCES).read()
    assert [*map(len, timed.clips)] == [*map(len, spoken.clips)]


def test_pauses_are_measured_on_as_many_sentences_as_the_rarest_mark_needs(evaluate):
    evaluator = evaluate(["one, two, three."] * 20)
    assert len(evaluator.enough_for(["comma"]).texts) == 4
    assert len(evaluator.enough_for(["comma", "sentence"]).texts) == 8
    sparse = evaluate(["one, two.", "three."] * 3)
    assert sparse.enough_for(["comma"]).texts == ["one, two."] * 3
