"""The memory and the time that `rlkernel voice enhance` needs for a minute and for an hour."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile

RATE = 16_000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="a run of voice/enhance")
    run = parser.parse_args().run
    minute = np.random.default_rng(0).normal(0, 0.05, 60 * RATE)
    for minutes in (1, 60):
        with tempfile.TemporaryDirectory() as folder:
            noisy, clean = Path(folder, "noisy.wav"), Path(folder, "clean.wav")
            with soundfile.SoundFile(noisy, "w", RATE, 1) as sound:
                for _ in range(minutes):
                    sound.write(minute)
            command = ["-m", "rlkernel", "voice", "enhance", run, noisy, "--out", clean]
            _, _, usage = os.wait4(subprocess.Popen([sys.executable, *command]).pid, 0)
            assert soundfile.info(clean).frames == minutes * len(minute)
        seconds = usage.ru_utime + usage.ru_stime
        print(f"{minutes} min: {usage.ru_maxrss / 1024:.0f} MB at the peak, {seconds:.0f} CPU-s")


if __name__ == "__main__":
    main()
