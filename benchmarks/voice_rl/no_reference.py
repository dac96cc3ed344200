"""RL on noisy recordings alone, in a motor's hum, which the warm start never heard.

DNSMOS is the reward. Clean speech is kept for the test set only, to judge by other measures.
"""

import numpy as np
import soundfile
import timed
import torch

import rlkernel
from rlkernel_voice_rl import sentences
from rlkernel_voice_rl.audio import spectra
from rlkernel_voice_rl.voices.piper.component import Piper

RATE = 16_000


def hum(samples, rng):
    """Forty harmonics of 90 to 130 Hz, at uneven levels."""
    orders = np.arange(1, 41)[:, None]
    turns = orders * rng.uniform(90, 130) * np.arange(samples) / RATE
    levels = rng.lognormal(0, 0.7, orders.shape) / np.sqrt(orders)
    return (levels * np.sin(2 * np.pi * (turns + rng.random(orders.shape)))).sum(0)


def record(folder):
    voice, rng = Piper().load("en_US-john-medium", None), np.random.default_rng(0)
    lines = np.array(sentences.read(sentences.SAMPLE), object)
    test, _, train = rlkernel.hold_out(lines, (0.4, 120), (0.1, 24))
    for name in ("field", "test/noisy", "test/clean"):
        (folder / name).mkdir(parents=True)
    for place, texts in [("field", lines[train[:40]]), ("test/noisy", lines[test])]:
        for number, clip in enumerate(voice.speak(texts)):
            clean = spectra.resample(clip, voice.sample_rate, RATE) * 0.04 / clip.std()
            noise = hum(len(clean), rng)
            noise *= 0.04 * 10 ** (-rng.uniform(0, 5) / 20) / noise.std()
            soundfile.write(folder / place / f"{number}.wav", clean + noise, RATE)
            if place != "field":
                soundfile.write(folder / "test/clean" / f"{number}.wav", clean, RATE)


def main():
    arguments = timed.arguments(__doc__)
    torch.set_num_threads(1)
    record(arguments.out)
    overrides = [
        f"env.data={arguments.out / 'field'}",
        f"env.test_data={arguments.out / 'test'}",
        "trainer.warm_start_updates=120",
        "trainer.supervised_control=true",
        "rewards.fidelity.weight=4.5",
        "trainer.learning_rate=0.015",
        "stop.updates=220",
        "validate.every_updates=40",
        *arguments.overrides,
    ]
    timed.run("voice/enhance", overrides, arguments.out / "run")


if __name__ == "__main__":
    main()
