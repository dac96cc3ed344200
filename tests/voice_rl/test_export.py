"""An exported voice, in the programs that run it."""

import asyncio
import contextlib
import itertools
import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnx
import piper
import pytest
import sherpa_onnx
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from piper.phonemize_espeak import ESPEAK_DATA_DIR
from wyoming.audio import AudioChunk, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.info import Describe, Info
from wyoming.tts import Synthesize, SynthesizeVoice

import rlkernel
import rlkernel_voice_rl
from rlkernel_voice_rl import onnx_graphs
from rlkernel_voice_rl.voices.piper.rewriting import Rewriting
from tests.support import invoke
from tests.voice_rl import tiny

LEXICON = "kubectl = cube control\nquinoa = keenwa\nNiamh = neeve\nNiamh Og = neeve oag"


@pytest.fixture
def voice():
    return tiny.espeak_voice({"noise_scale": 0, "noise_w": 0})


def export(source, lexicon=LEXICON, out="mine.onnx", **options):
    lexicon = tiny.lines([lexicon], "lexicon.txt")
    return rlkernel_voice_rl.export(source, out=out, lexicon=lexicon, **options)


def in_piper(model, text, normalise=False):
    settings = piper.SynthesisConfig(normalize_audio=normalise)
    chunks = piper.PiperVoice.load(model).synthesize(text, settings)
    return np.concatenate([each.audio_float_array for each in chunks])


def same(first, second):
    return np.array_equal(first, second)


@pytest.mark.parametrize(
    ("written", "respelt"),
    [
        ("Kubectl runs.", "Cube control runs."),
        ("We run kubectl", "We run cube control"),
        ('Try "quinoa", Niamh!', 'Try "keenwa", neeve!'),
        ("The quinoa is hot.", "The keenwa is hot."),
        ("Niamh's quinoa. Niamh Og came.", "Neeve's keenwa. Neeve oag came."),
    ],
)
def test_stock_piper_says_a_word_as_it_says_its_respelling(voice, written, respelt):
    assert export(voice) == {}
    assert same(in_piper("mine.onnx", written), in_piper(voice, respelt))
    assert not same(in_piper(voice, written), in_piper(voice, respelt))


def test_other_text_stays_the_same_even_a_word_that_contains_an_entry(voice):
    export(voice)
    onnx.checker.check_model("mine.onnx")
    text = "Well, the quinoaish salad came. A Niamhson ate it"
    assert same(in_piper("mine.onnx", text), in_piper(voice, text))


@pytest.mark.parametrize(
    ("lexicon", "reason", "text"),
    [
        ("Miele = meela", 'the same phonemes as "meal"', "A meal is a meal's worth."),
        ("No. = number", 'the same phonemes as "no"', "No, no."),
        ("Zyle = zeela\nXyle = ksila", 'the same phonemes as "Xyle"', "Zyle met Xyle."),
        ("Pte. Ryan = Private Ryan", "ends a sentence inside it", "Ask Pte. Ryan."),
        ("( = bracket", "no phonemes", "A (red) van."),
    ],
)
def test_an_entry_that_cannot_be_built_in_is_named_and_changes_nothing(
    voice, caplog, lexicon, reason, text
):
    file = tiny.lines([lexicon], "lexicon.txt")
    assert invoke("voice", "export", voice, "--lexicon", file, "--out", "mine.onnx").exit_code == 0
    assert f"{lexicon.split(' =')[0]} (lexicon.txt, line 1)" in caplog.text
    assert reason in caplog.text
    assert same(in_piper("mine.onnx", text), in_piper(voice, text))


@pytest.mark.parametrize(("word", "respelt"), [("garlic", "garleek"), ("Francois", "fronswa")])
def test_a_common_word_may_have_an_entry_of_its_own(voice, word, respelt):
    assert export(voice, f"{word} = {respelt}") == {}
    assert same(in_piper("mine.onnx", word), in_piper(voice, respelt))


def test_a_second_lexicon_adds_to_the_first_and_overrules_it(voice):
    export(voice)
    export("mine.onnx", "quinoa = kinnoa\nJoaquin = wakeen", out="more.onnx")
    said = in_piper("more.onnx", "Niamh gave Joaquin quinoa.")
    assert same(said, in_piper(voice, "Neeve gave wakeen kinnoa."))


@pytest.mark.slow
def test_a_run_keeps_its_own_lexicon_and_its_voices_and_says_what_it_exports(voice, styling):
    export(voice, "Niamh = neeve")
    own = tiny.lines(["quinoa = keenwa", "Miele = meela"], "own.txt")
    overrides = {"trainer.voice": "mine.onnx", "trainer.lexicon": own, "evaluate": False}
    overrides |= {"rewards.pauses.comma": 0.4}
    run = rlkernel.run("voice/style", [styling, overrides], out="run", quiet=True)
    assert [*rlkernel_voice_rl.export("run", out="tuned.onnx")] == ["Miele"]
    for model in ("tuned.onnx", run.path / "artifacts/mine-tuned.onnx"):
        assert same(in_piper(model, "Niamh, quinoa."), in_piper(model, "Neeve, keenwa."))

    # An entry that the file cannot hold is applied to the text.
    rlkernel_voice_rl.say("run", "Niamh, quinoa for Miele.", out="said.wav")
    exported = in_piper("tuned.onnx", "Niamh, quinoa for meela.", normalise=True)
    assert soundfile.read("said.wav")[0] == pytest.approx(0.95 * exported, abs=0.002)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["runs/mistyped"], "is not a run, an .onnx"), (["a.onnx", "seed=1"], "takes no overrides")],
)
def test_what_is_not_a_run_is_refused_as_such(arguments, message):
    result = invoke("voice", "export", *arguments, "--out", "mine.onnx")
    assert (result.exit_code, message in result.output) == (2, True)


WORDS = st.text("ab ,", min_size=1, max_size=5).map(tuple)


@given(st.dictionaries(WORDS, WORDS, min_size=1, max_size=6), st.text("ab ,", max_size=20))
def test_the_graph_rewrites_as_python_does(rules, sentence):
    ids = {symbol: [number] for number, symbol in enumerate("_^$ab ,")}
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 15]>
        test (int64[1, T] input, int64[1] input_lengths) => (int64[1, N] ids, int64[1] lengths)
        { ids = Identity (input)  lengths = Identity (input_lengths) }
    """)
    rewriting, plain = Rewriting(rules), model.SerializeToString()
    rewriting.add_to(model, ids)
    before, after = (
        np.array([piper.phoneme_ids.phonemes_to_ids([*each], ids)])
        for each in (sentence, rewriting.apply(sentence))
    )
    found, lengths = onnx_graphs.Session(model)({"input": before, "input_lengths": np.array([0])})
    assert (found.tolist(), lengths.tolist()) == (after.tolist(), [after.size])
    assert Rewriting.detach(model) == rewriting
    assert model.SerializeToString() == plain


@contextlib.contextmanager
def wyoming_piper(folder, default):
    """Run Home Assistant's Piper server on loopback, and yield its port."""
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    options = ["--uri", f"tcp://127.0.0.1:{port}", "--data-dir", folder, "--voice", default]
    with subprocess.Popen([sys.executable, "-m", "wyoming_piper", *options]) as server:
        try:
            while server.poll() is None:
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield port
        finally:
            server.terminate()


async def ask(port, name, text):
    """Return the voices that a Wyoming server lists, and its speech in one of them."""
    async with AsyncTcpClient("127.0.0.1", port) as client:
        await client.write_event(Describe().event())
        listed = [each.name for each in Info.from_event(await client.read_event()).tts[0].voices]
        await client.write_event(Synthesize(text, SynthesizeVoice(name)).event())
        audio = b""
        while not AudioStop.is_type((event := await client.read_event()).type):
            if AudioChunk.is_type(event.type):
                audio += AudioChunk.from_event(event).audio
    return listed, np.frombuffer(audio, np.int16) / 32767


@pytest.mark.slow
def test_home_assistants_server_lists_the_voice_by_its_name_and_speaks_the_lexicon(voice):
    file = Path(f"{voice}.json")
    file.write_text(json.dumps(json.loads(file.read_bytes()) | {"dataset": "original"}), "utf-8")
    export(voice, out="share/mine.onnx")
    export(voice, "", out="share/plain.onnx")
    with wyoming_piper("share", "plain") as port:
        listed, said = asyncio.run(asyncio.wait_for(ask(port, "mine", "Niamh runs kubectl."), 60))
    assert {"mine", "plain", "original"}.intersection(listed) == {"mine", "plain"}
    respelt = in_piper(voice, "Neeve runs cube control.", normalise=True)
    assert said == pytest.approx(respelt, abs=1e-3)


def test_sherpa_onnx_at_its_defaults_keeps_the_lexicon_the_settings_and_the_pauses():
    voice = tiny.espeak_voice({"noise_scale": 0, "noise_w": 0, "length_scale": 8})
    export(voice, out="app/mine.onnx", format="sherpa-onnx")
    assert {each.name for each in Path("app").iterdir()} == {"mine.onnx", "tokens.txt"}
    vits = sherpa_onnx.OfflineTtsVitsModelConfig(
        model="app/mine.onnx", tokens="app/tokens.txt", data_dir=str(ESPEAK_DATA_DIR)
    )
    config = sherpa_onnx.OfflineTtsConfig(sherpa_onnx.OfflineTtsModelConfig(vits))
    said = sherpa_onnx.OfflineTts(config).generate("Niamh, run. Go.")
    expected = in_piper(voice, "Neeve, run. Go.")
    quiet = [len([*run]) for is_low, run in itertools.groupby(abs(expected) < 0.01) if is_low]
    assert max(quiet) > 0.2 * tiny.RATE  # A pause that sherpa-onnx would cut.
    assert said.sample_rate == tiny.RATE
    assert np.array(said.samples) == pytest.approx(expected, abs=0.025)


def test_sherpa_onnx_is_refused_a_voice_that_it_would_give_the_wrong_phonemes():
    with pytest.raises(rlkernel.InputError, match="espeak's phonemes"):
        rlkernel_voice_rl.export(tiny.voice("voice"), out="mine.onnx", format="sherpa-onnx")
    assert not Path("mine.onnx").exists()
