"""How near `trainer.like` brings a voice to a real reader, on speech that the run never heard.

The readers are those of Harper Strickland's 80 Excerpts. The recording is ten excerpts, about a
minute. The tuned voice then reads others, and is compared with the reader's own takes of them. The
speaker model is Resemblyzer's, which nothing in training or in fitting the filter uses.
"""

import csv
import functools
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import timed

import rlkernel
from rlkernel.cli import print_results
from rlkernel_voice_rl.audio import spectra
from rlkernel_voice_rl.metrics import silence, speaker
from rlkernel_voice_rl.tuning import targets
from rlkernel_voice_rl.tuning.like.manner import Pair

RATE = 22_050
GAP = 0.6  # The excerpts are separate files, so the pause between sentences is not the reader's.
RECORDING = range(1, 65, 7)
TEST = [number for number in range(1, 81) if number % 7 in {3, 4, 5}]


def excerpt(folder, reader, number):
    audio, rate = soundfile.read(folder / f"wavs/{reader}/{reader}-{number:02}.wav", always_2d=True)
    return trimmed(spectra.resample(audio.mean(1), rate, RATE).astype(np.float32))


def trimmed(clip):
    spans = (silence.spans(clip, RATE, noise(clip)) * RATE).round().astype(int)
    start = max((end for begin, end in spans if begin == 0), default=0)
    return clip[start : min((begin for begin, end in spans if end >= len(clip)), default=None)]


def noise(clip):
    return 4 * np.percentile(silence.frame_powers(clip, RATE), 1)


def joined(clips):
    """Join with the quietest sound that there is, since digital silence would hide the noise."""
    level = np.sqrt(np.median([*map(noise, clips)]) / 4)
    gap = np.random.default_rng(0).normal(0, level, round(GAP * RATE))
    return np.concatenate([each for clip in clips for each in (clip, gap)])


def manner(texts, clips, original, phonemes):
    """Measure the style of each clip. Aligning it with the original's take finds its commas."""
    levels, spans = targets.Reading(texts, clips, RATE).pitches
    pairs = map(functools.partial(Pair, rate=RATE), zip(original, clips, strict=True), phonemes)
    commas = [each.pauses("comma", noise(each.clips[1])) for each in pairs]
    return {
        "pitch, semitones above 100 Hz": rlkernel.Score.of_mean(levels),
        "pitch range, semitones": rlkernel.Score.of_mean(spans),
        "comma pause, seconds": rlkernel.Score.of_mean([*map(sum, commas)], [*map(len, commas)]),
        "words a minute": rlkernel.Score.of_mean(
            [len(text.split()) for text in texts], [len(clip) / RATE / 60 for clip in clips]
        ),
    }


def compare(run, texts, real, recording):
    with rlkernel.load(run) as trainer, trainer.exported() as file:
        original, phonemes = trainer.voice.speak_timed(texts)
        trained = trainer.voice.speak(texts, file)
    with rlkernel.load(run, {"trainer.tone_colour": 0}) as trainer, trainer.exported() as file:
        plain = trainer.voice.speak(texts, file)
    systems = {"untrained": original, "reader": real, "trained": trained}
    found = {k: manner(texts, [*map(trimmed, v)], original, phonemes) for k, v in systems.items()}
    for measure in found["reader"]:
        yield from rlkernel.compare(measure, {k: found[k][measure] for k in found}, ["reader"])

    # The equaliser is fitted on the very clips that it is tested on, which favours it.
    systems |= {"no filter": plain, "equaliser": spectra.equalised(plain, like=recording)}
    each = {k: np.stack([speaker.embedding(clip, RATE) for clip in v]) for k, v in systems.items()}
    others = each["reader"].sum(0) - each["reader"]  # The reader's takes of the other excerpts.
    others /= np.linalg.norm(others, axis=1, keepdims=True)
    cosines = {k: rlkernel.Score.of_mean((v * others).sum(1)) for k, v in each.items()}
    yield from rlkernel.compare("speaker cosine", cosines, ["equaliser"])


if __name__ == "__main__":
    parser = timed.parser(__doc__)
    parser.add_argument("--excerpts", type=Path, required=True, help="a clone of 80_Excerpts")
    parser.add_argument("--reader", choices=["HS", "LJ", "WS"], required=True)
    arguments = parser.parse_intermixed_args()
    read = functools.partial(excerpt, arguments.excerpts, arguments.reader)
    rows = csv.DictReader((arguments.excerpts / "metadata_80.csv").read_text("utf-8").splitlines())
    transcripts = {int(row["Excerpt Number"]): row["Transcript"] for row in rows}
    recording = [*map(read, RECORDING)]
    with tempfile.TemporaryDirectory() as folder:
        soundfile.write(file := Path(folder, "reader.wav"), joined(recording), RATE)
        timed.run("voice/style", [f"trainer.like={file}", *arguments.overrides], arguments.out)
    texts = [transcripts[number] for number in TEST]
    print_results([*compare(arguments.out, texts, [*map(read, TEST)], recording)])
