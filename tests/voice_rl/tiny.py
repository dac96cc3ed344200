"""Tiny inputs, in the test's own folder."""

import json
from pathlib import Path

import numpy as np
import onnx
import soundfile

from rlkernel_voice_rl.audio import spectra
from rlkernel_voice_rl.metrics.asr import ASRModel
from rlkernel_voice_rl.tiny import RATE, SENTENCES, hiss, hum
from rlkernel_voice_rl.tiny import save_recogniser as recogniser
from rlkernel_voice_rl.tiny import save_recordings as recordings
from rlkernel_voice_rl.tiny import save_voice as voice
from rlkernel_voice_rl.voices.piper.component import Piper

__all__ = ["RATE", "SENTENCES", "hiss", "hum", "recogniser", "recordings", "voice"]


def lines(sentences=SENTENCES, name="sentences.txt"):
    Path(name).write_text("\n".join(sentences), "utf-8")
    return str(name)


def espeak_voice(inference=None):
    """A voice that takes espeak's phonemes, and has those of English."""
    model = voice("espeak", pitched=True)
    file = Path(f"{model}.json")
    settings = json.loads(file.read_text("utf-8")) | {"phoneme_type": "espeak"}
    symbols = "?!;:æðŋɐɑɒɔəɚɛɜɡɪɹʃʊʌʒʲθˌˈː"
    settings["phoneme_id_map"] |= {symbol: [n] for n, symbol in enumerate(symbols, 37)}
    settings["inference"] |= inference or {}
    file.write_text(json.dumps(settings), "utf-8")
    return str(model)


def streaming_model():
    """A model with GTCRN's kind of inputs. Its cache mutes the first frame, and passes the rest."""
    return onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 15]>
        stream (float[1, 257, 1, 2] mix, float[1] cache) => (float[1, 257, 1, 2] enh, float[1] out)
        {
            enh = Mul (mix, cache)
            out = Constant <value = float[1] {1}> ()
        }
    """)


def unseen_recordings():
    """A test set, so that a test of learning does not hang on which of five clips is drawn."""
    for number in range(3):
        clean = hum(0.7, seed=number + 0.5)
        for part, audio in {"clean": clean, "noisy": clean + hiss(len(clean), 9 + number)}.items():
            Path("unseen", part).mkdir(parents=True, exist_ok=True)
            soundfile.write(f"unseen/{part}/{number}.wav", audio, RATE)
    return {"env.test_data": "unseen"}


def imitation(model, file):
    """Record a voice two semitones lower and slower, with 0.4 s stops, and return what it says."""
    text = " ".join(f"{each}, quartz." for each in SENTENCES[:10])
    (audio,), (phonemes,) = Piper().load(model, None).speak_timed([text])
    stops = [round(each.start * RATE) for each in phonemes if each.symbol == "."]
    audio = np.insert(audio, np.repeat(stops, round(0.35 * RATE)), 0)
    soundfile.write(file, spectra.resample(audio, RATE, RATE * 2 ** (2 / 12)), RATE)
    return text


def dictate(monkeypatch, text):
    """Make the judge, whose weights are random, hear this text in every clip."""
    monkeypatch.setattr(ASRModel, "transcribe", lambda _, clips, *__: [text] * len(clips))
