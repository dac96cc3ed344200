"""The CPU-seconds of a whole `rlkernel pcgrl generate -n 1`, from a run and by search.

Each figure is the median over seeds, with start-up included and Numba's cache warm. Both ways
make a level of the run's size.

    python -m benchmarks.pcgrl.first_level runs/zelda runs/styled
"""

import argparse
import statistics
import subprocess
import sys

import rlkernel
from benchmarks.pcgrl.training import children_cpu


def cpu_seconds(source, seed):
    command = [sys.executable, "-m", "rlkernel", "pcgrl", "generate", *source, "-n", "1"]
    start = children_cpu()
    subprocess.run([*command, "--seed", str(seed)], check=True, capture_output=True)
    return children_cpu() - start


def median(source, seeds):
    cpu_seconds(source, 0)  # This one may compile.
    return statistics.median(cpu_seconds(source, seed) for seed in range(seeds))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=rlkernel.RunDirectory)
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    print("| run | from the run | by search |\n|---|---|---|")
    for run in arguments.runs:
        height, width = rlkernel.load_config(run).env.instance.shape
        game = run.config()["env"]["game"]
        game = str(run.path / game["path"]) if game["use"] == "file" else game["use"]
        search = ["--game", game, "--search", "--size", f"{width}x{height}"]
        times = [median(source, arguments.seeds) for source in ([run.path], search)]
        print(f"| {run.path.name} | {times[0]:.1f} | {times[1]:.1f} |", flush=True)
