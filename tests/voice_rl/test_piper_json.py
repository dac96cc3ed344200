"""A voice's JSON: whether it fits the model, and which language it names."""

import json
from pathlib import Path

import onnx
import pytest

import rlkernel
from rlkernel_voice_rl.metrics.asr import ASRModel
from rlkernel_voice_rl.voices.piper import graph as piper_graph
from rlkernel_voice_rl.voices.piper.component import Piper
from rlkernel_voice_rl.voices.piper.files import PiperFiles
from tests.voice_rl import tiny

MARKS = {"_": [0], "^": [1], "$": [2]}
# The language of each voice in Piper's catalogue, but for Kurdish, which Whisper lacks.
CATALOGUE = """af ar bg bn ca cs cy da de el en es et eu fa fi fr gu he hi hu hy id is it ja ka kk
kn ko lb lt lv ml mr ne nl no pl pt ro ru si sk sl sq sr sv sw ta te th tr uk ur uz vi zh"""


def voice(changes, speakers=1):
    """A tiny voice whose JSON has other values, and lacks the keys whose value is ``...``."""
    file = tiny.voice("voice", speakers=speakers)
    settings = json.loads(Path(f"{file}.json").read_bytes()) | changes
    kept = {key: value for key, value in settings.items() if value is not ...}
    Path(f"{file}.json").write_text(json.dumps(kept), "utf-8")
    return str(file)


@pytest.mark.parametrize(
    ("speakers", "changes", "message"),
    [
        (1, {"phoneme_id_map": MARKS | {"ʒ": [3, 64]}}, "phoneme 'ʒ' has the id 64.* end at 63"),
        (1, {"phoneme_id_map": MARKS | {"\x1b[2J": [99]}}, r"phoneme '\\x1b\[2J' has the id 99"),
        (1, {"phoneme_id_map": MARKS | {"a": [-1]}}, "phoneme 'a' is -1"),
        (1, {"phoneme_id_map": MARKS | {"a": 5}}, "phoneme 'a' has 5 in place of a list"),
        (1, {"phoneme_id_map": {"_": [0], "$": [2]}}, "lacks the start symbol"),
        (1, {"phoneme_id_map": ...}, "lacks the key 'phoneme_id_map'"),
        (1, {"num_speakers": 2}, "num_speakers is 2, and the model has 1"),
        (3, {"num_speakers": 4}, "num_speakers is 4, and the model has 3"),
        (3, {"num_speakers": 1}, "num_speakers is 1, and the model has 3"),
        (3, {"num_speakers": "3"}, "num_speakers is '3'"),
        (3, {"speaker_id_map": {"anna": 3}}, "speaker 'anna' has the id 3.* end at 2"),
        (3, {"speaker_id_map": {"anna": -1}}, "speaker 'anna' is -1"),
        (3, {"default_speaker_id": 3}, "default speaker has the id 3"),
        (1, {"audio": {"sample_rate": 0}}, "sample_rate is 0"),
        (1, {"inference": {"length_scale": 0}}, "length_scale"),
    ],
)
def test_a_json_that_does_not_fit_the_model_is_refused_by_name(speakers, changes, message):
    with pytest.raises(rlkernel.InputError, match=rf"tiny\.onnx\.json .*{message}"):
        Piper().load(voice(changes, speakers), None)


def test_the_last_ids_are_allowed():
    file = voice({"phoneme_id_map": MARKS | {"a": [63]}}, speakers=3)
    assert Piper().load(file, "p2").speak(["a"])[0].any()


def test_an_only_speaker_may_be_chosen_by_name():
    assert Piper().load(voice({"speaker_id_map": {"anna": 0}}), "anna").speaker is None


@pytest.mark.slow
def test_a_real_voices_embedding_is_found_though_it_is_misnamed_sid():
    model = onnx.load(PiperFiles.find("en_US-ljspeech-medium").model)
    assert piper_graph.embedding_sizes(model.graph) == (256, 1)


def test_a_phoneme_that_the_voice_lacks_is_named_once_and_as_text(caplog):
    Piper().load(voice({}), None).speak(["a\x1bb\x1b", "c\x1b"])
    assert caplog.messages == [r"The voice has no phoneme '\x1b', so it is not spoken"]


@pytest.mark.parametrize(
    ("espeak", "language"),
    [
        ("en-us", "en"),
        ("en-GB-x-rp", "en"),
        ("gmw/en-US", "en"),
        ("de+f3", "de"),
        ("es-419", "es"),
        ("cmn", "zh"),
        ("cmn-latn-pinyin", "zh"),
        ("nb", "no"),
        ("hyw", "hy"),
    ],
)
def test_a_self_trained_voices_language_is_that_of_its_espeak_voice(espeak, language):
    for stated in (..., None, {"code": espeak}):
        file = voice({"language": stated, "espeak": {"voice": espeak}})
        assert PiperFiles.find(file).language == language


@pytest.mark.slow
def test_whisper_is_asked_for_each_language_by_a_code_that_it_knows():
    whisper = ASRModel("openai/whisper-tiny", "cpu")
    for code in [*CATALOGUE.split(), "cmn", "nb", "jv", "fil"]:
        whisper.require_language(PiperFiles.find(voice({"language": {"code": code}})).language)
    with pytest.raises(rlkernel.InputError, match="does not know the language 'ku'"):
        whisper.require_language("ku")
