"""A run of ten million points: the writer's memory, and the report's time and size."""

import math
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

import rlkernel
from rlkernel_monitoring import MetricsTracker
from rlkernel_monitoring.report.building import build

NAMES = [f"train/metric_{index}" for index in range(10)]
STEPS = 1_000_000
ROUNDS = 5
MB = 2**20


def write(folder):
    process = psutil.Process()
    with MetricsTracker(folder) as tracker:
        for step in range(1, STEPS + 1):
            tracker.log_metrics(dict.fromkeys(NAMES, math.sin(step / 1e5) + math.sin(step**2)))
            if step in {STEPS // 100, STEPS // 10, STEPS}:
                resident = process.memory_info().rss / MB
                print(f"writer after {step * len(NAMES):>10,} points: {resident:.1f} MB")
    print(f"writer after building metrics.h5:  {process.memory_info().rss / MB:.1f} MB")


def seconds(job):
    def clock():
        children = psutil.Process().cpu_times()
        return time.process_time() + children.children_user + children.children_system

    start = clock()
    job()
    return clock() - start


def stream(file):
    with file.open("rb", buffering=0) as raw:
        buffer = bytearray(MB)
        while raw.readinto(buffer):
            pass


def main():
    with tempfile.TemporaryDirectory() as temporary:
        run, page = Path(temporary, "run"), Path(temporary, "report.html")
        write(run)
        journal = run / "metrics.journal"
        command = [sys.executable, "-m", "rlkernel", "report", run, "--out", page]
        reads = {
            "its bytes through one buffer": lambda: stream(journal),
            "its bytes into memory": journal.read_bytes,
            "its points into arrays": rlkernel.RunDirectory(run).metrics,
        }
        reports = {
            "building the report": lambda: build([run], page),
            "the whole command": lambda: subprocess.run(command, check=True, capture_output=True),
        }
        jobs = reads | reports
        rounds = [{name: seconds(job) for name, job in jobs.items()} for _ in range(ROUNDS)]
        medians = {name: statistics.median(each[name] for each in rounds) for name in jobs}
        for file in (journal, page):
            print(f"{file.name}: {file.stat().st_size / 1e6:.2f} MB")
        for name in reports:
            print(f"{name}: {medians[name]:.2f} CPU-seconds")
        for name in reads:
            ratios = " and ".join(f"{medians[report] / medians[name]:.1f}" for report in reports)
            print(f"reading {name}: {medians[name]:.3f}; the two above take {ratios} times that")


if __name__ == "__main__":
    main()
