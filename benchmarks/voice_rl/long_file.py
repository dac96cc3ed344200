"""The memory and the time that `rlkernel voice enhance` needs for a minute and for an hour."""

import argparse
import contextlib
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import soundfile

RATE = 16_000


def measure(command):
    """A command's peak resident memory in MB and its CPU-seconds, sampled every 10 ms."""
    process, peak, seconds = psutil.Popen(command), 0, 0
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            # On Windows, a virtual environment's python is a launcher, and its child works.
            tree = [process, *process.children()]
            peak = max(peak, *(each.memory_info().rss for each in tree))
            seconds = max(seconds, sum(sum(each.cpu_times()[:2]) for each in tree))
        time.sleep(0.01)
    return peak / 2**20, seconds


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
            megabytes, seconds = measure([sys.executable, *command])
            assert soundfile.info(clean).frames == minutes * len(minute)
        print(f"{minutes} min: {megabytes:.0f} MB at the peak, {seconds:.0f} CPU-s")


if __name__ == "__main__":
    main()
