"""What RL adds to GTCRN on a real speaker whom it never trained on, beside both of its controls.

The speech is from Debian's asterisk-core-sounds-{en,fr,it,ru}-g722 and asterisk-core-sounds-en, and
reading it needs `pip install g722`. The noise is the recipe's. The test speaker is the English one.
For voice/enhance the three others train. For voice/asr, which needs transcripts, the three readers
of Harper Strickland's 80 Excerpts do.
"""

import csv
import gzip
import re
from pathlib import Path

import G722
import numpy as np
import soundfile
import timed

import rlkernel
from rlkernel.cli import print_table
from rlkernel_voice_rl.audio import spectra
from rlkernel_voice_rl.metrics import intrusive

RATE = 16_000
BASE = Path(__file__).parents[2] / "examples/gtcrn/gtcrn.py"
TRAINING_SPEAKERS = "fr_CA_f_June", "it_IT_m_Carlo", "ru_RU_f_IvrvoiceRU"
TEST_SPEAKER = "en_US_f_Allison"
READERS = "HS", "LJ", "WS"


def prompts(share, speaker, count, longest=4):
    """Some of a speaker's prompts of two seconds or more, at 8,000 bytes a second."""
    found = sorted((share / "asterisk/sounds" / speaker).glob("*.g722"))
    fitting = [file for file in found if 2 <= file.stat().st_size / 8000 <= longest]
    return {
        file.stem: np.array(G722.G722(RATE, 64_000).decode(file.read_bytes()), np.int16)
        for file in sorted(fitting, key=lambda file: rlkernel.digest([file.name]))[:count]
    }


def passages(share):
    """Yield the test speaker's prompts in fours, since Whisper costs as much for one."""
    file = share / "doc/asterisk-core-sounds-en/core-sounds-en.txt.gz"
    listing = gzip.decompress(file.read_bytes()).decode("latin-1")
    texts = dict(re.findall(r"^([\w-]+): *([^[(<\n]+)$", listing, re.M))  # Sounds are in brackets.
    spoken = [(x, texts[n]) for n, x in prompts(share, TEST_SPEAKER, None, 6).items() if n in texts]
    for start in range(0, len(spoken), 4):
        audio, said = zip(*spoken[start : start + 4], strict=True)
        yield start, np.concatenate(audio), " ".join(map(str.strip, said))


def excerpts(folder):
    """Yield the name, the audio and the text of each reading of up to five seconds."""
    for row in csv.DictReader((folder / "metadata_80.csv").read_text("utf-8").splitlines()):
        for reader in (each for each in READERS if float(row[f"{each} Duration"]) <= 5):
            name = f"{reader}-{int(row['Excerpt Number']):02}"
            audio, rate = soundfile.read(folder / "wavs" / reader / f"{name}.wav")
            yield name, spectra.resample(audio, rate, RATE), row["Transcript"]


def write(folder, clips):
    (folder / "clean").mkdir(parents=True)
    for name, audio, _ in clips:
        soundfile.write(folder / "clean" / f"{name}.wav", audio, RATE)
    lines = (f"{name}|{text}\n" for name, _, text in clips)
    folder.with_suffix(".txt").write_text("".join(lines), "utf-8")


def real_noise(run, folder, scratch):
    """Print the means on pairs of NAME_noisy.wav and NAME_clean.wav, such as DNS3's."""
    pairs = [
        [
            soundfile.read(str(file).replace("_noisy", end), dtype="float32")[0]
            for end in ("_noisy", "_clean")
        ]
        for file in sorted(folder.glob("*_noisy.wav"))
    ]

    def row(system, enhance):
        outputs = [(enhance(noisy).astype(np.float32), clean) for noisy, clean in pairs]
        scores = [
            [intrusive.pesq(*each, RATE), intrusive.stoi(*each, RATE), intrusive.si_sdr(*each)]
            for each in outputs
        ]
        return [system, *(f"{mean:.3f}" for mean in np.mean(scores, 0))]

    with rlkernel.load(run, trust=True) as trainer:
        gtcrn = trainer.options.base.instance
        systems = {"input": np.copy, "GTCRN": gtcrn, "trained": trainer.enhanced}
        rows = [row(*each) for each in systems.items()]
    if scratch:
        with rlkernel.load(scratch) as trainer:
            rows.append(row("with no base", trainer.enhanced))
    print_table([f"{len(pairs)} clips in real noise", "PESQ", "STOI", "SI-SDR"], rows)


def main():
    parser = timed.parser(__doc__)
    parser.add_argument("--model", type=Path, required=True, help="GTCRN's gtcrn_simple.onnx")
    parser.add_argument("--share", type=Path, default=Path("/usr/share"), help="Debian's files")
    parser.add_argument("--wer", type=Path, help="a clone of 80_Excerpts, to run voice/asr")
    parser.add_argument("--dns3", type=Path, help="gtcrn_demo's samples/DNS3_test_set")
    parser.add_argument("--scratch", type=Path, help="a run with no base, to test on those too")
    arguments = parser.parse_intermixed_args()
    out, share = arguments.out, arguments.share
    overrides = [
        f"trainer.base.use={BASE}:enhance",
        f"trainer.base.model={arguments.model}",
        f"env.data={out / 'train'}",
        f"env.test_data={out / 'test'}",
        "env.test_share=0.01",
        "env.validation_share=0.25",
        "stop.updates=100",
    ]
    if arguments.wer:
        recipe, clips, test = "voice/asr", [*excerpts(arguments.wer)], [*passages(share)]
        overrides += [f"env.transcripts={out}/train.txt", f"env.test_transcripts={out}/test.txt"]
    else:
        recipe = "voice/enhance"
        spoken = {speaker: prompts(share, speaker, 30) for speaker in TRAINING_SPEAKERS}
        clips = [(f"{s}-{name}", x, None) for s in spoken for name, x in spoken[s].items()]
        test = [(name, x, None) for name, x in prompts(share, TEST_SPEAKER, 100).items()]
    write(out / "train", clips)
    write(out / "test", test)
    timed.run(recipe, [*overrides, *arguments.overrides], out / "run")
    if arguments.dns3:
        real_noise(out / "run", arguments.dns3, arguments.scratch)


if __name__ == "__main__":
    main()
