"""What RL adds to GTCRN on a real speaker whom it never trained on, beside both of its controls.

The speech is from Debian's asterisk-core-sounds-{en,fr,it,ru}-g722, asterisk-core-sounds-en and
pocketsphinx-testdata, and reading it needs `pip install g722`. The noise is the recipe's. The test
speaker is the English one. With the recipe's reward, the three others train. With WER, which needs
English, pocketsphinx's speakers do.
"""

import gzip
import re
from pathlib import Path

import G722
import numpy as np
import soundfile
import timed

import rlkernel
from rlkernel.cli import print_table
from rlkernel_voice_rl.metrics import intrusive

RATE = 16_000
BASE = Path(__file__).parents[2] / "examples/gtcrn/gtcrn.py"
TRAINING_SPEAKERS = "fr_CA_f_June", "it_IT_m_Carlo", "ru_RU_f_IvrvoiceRU"
TEST_SPEAKER = "en_US_f_Allison"


def prompts(share, speaker, count):
    """Some of a speaker's prompts of two to four seconds, at 8,000 bytes a second."""
    found = sorted((share / "asterisk/sounds" / speaker).glob("*.g722"))
    fitting = [file for file in found if 2 <= file.stat().st_size / 8000 <= 4]
    return {
        file.stem: np.array(G722.G722(RATE, 64_000).decode(file.read_bytes()), np.int16)
        for file in sorted(fitting, key=lambda file: rlkernel.digest([file.name]))[:count]
    }


def prompt_texts(share):
    listing = gzip.decompress(
        (share / "doc/asterisk-core-sounds-en/core-sounds-en.txt.gz").read_bytes()
    )
    return dict(re.findall(r"^([\w-]+): *(.+)$", listing.decode("latin-1"), re.M))


def sphinx_clips(share):
    """Yield the name, the audio and the text of each transcribed clip."""
    for listing in sorted((share / "pocketsphinx/test/data").glob("*/*transcription")):
        for text, name in re.findall(r"<s>(.*)</s> \((.*)\)", listing.read_text("utf-8")):
            yield name, soundfile.read(listing.with_name(f"{name}.wav"))[0], text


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
    parser.add_argument("--wer", action="store_true", help="reward wav2vec2's WER instead")
    parser.add_argument("--dns3", type=Path, help="gtcrn_demo's samples/DNS3_test_set")
    parser.add_argument("--scratch", type=Path, help="a run with no base, to test on those too")
    arguments = parser.parse_intermixed_args()
    out, share, texts = arguments.out, arguments.share, prompt_texts(arguments.share)
    test = prompts(share, TEST_SPEAKER, 100)
    write(out / "test", [(name, audio, texts.get(name)) for name, audio in test.items()])
    overrides = [
        f"trainer.base.use={BASE}:enhance",
        f"trainer.base.model={arguments.model}",
        f"env.data={out / 'train'}",
        f"env.test_data={out / 'test'}",
        "env.test_share=0.01",
        "env.validation_share=0.25",
        "stop.updates=100",
    ]
    if arguments.wer:  # There are only ten, so each is copied, to be heard in more noises.
        clips = [(f"{n}-{name}", *rest) for name, *rest in sphinx_clips(share) for n in range(6)]
        overrides += [
            f"env.transcripts={out / 'train.txt'}",
            f"env.test_transcripts={out / 'test.txt'}",
            "rewards={word_errors: {}}",
        ]
    else:
        spoken = {speaker: prompts(share, speaker, 30) for speaker in TRAINING_SPEAKERS}
        clips = [(f"{s}-{name}", x, None) for s in spoken for name, x in spoken[s].items()]
    write(out / "train", clips)
    timed.run("voice/enhance", [*overrides, *arguments.overrides], out / "run")
    if arguments.dns3:
        real_noise(out / "run", arguments.dns3, arguments.scratch)


if __name__ == "__main__":
    main()
