"""Two ranks beside one process, and what each update sends between them.

Run it from the repository's root, on two idle cores: ``python -m benchmarks.kernel.ranks``.
"""

import argparse
import collections
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import attrs
import numpy as np
import torch

import rlkernel
from rlkernel.cli import print_table
from rlkernel.engine.process_group import ProcessGroup
from tools.jobs import torchrun

RECIPES = {
    "pcgrl/zelda": (25, {"trainer.threads": torch.get_num_threads()}),
    "distill/chat": (
        4,
        {"trainer.teacher": None, "trainer.batch_size": 2, "trainer.test_share": 0},
    ),
    "voice/noise": (12, {}),
}
"""The updates to time, and overrides. A cached teacher would add next to nothing to an update."""
NETWORKS = {"1 Gbit/s, 200 µs": (1e9 / 8, 200e-6), "25 Gbit/s, 20 µs": (25e9 / 8, 20e-6)}
SENT, SENT_NAMES = collections.Counter(), ("bytes", "exchanges")


@attrs.define
class Meter:
    updates: int

    @rlkernel.hookimpl
    def on_step(self, run):
        for name in SENT_NAMES:
            run.record(f"sent/{name}", SENT.pop(name, 0))
        if run.step > self.updates:
            run.request("stop")


def work(recipe, out):
    def metered(method):
        def call(self, value):
            SENT.update(bytes=getattr(value, "nbytes", 0), exchanges=1)
            return method(self, value)

        return call

    ProcessGroup.all_reduce = metered(ProcessGroup.all_reduce)
    ProcessGroup.gather = metered(ProcessGroup.gather)
    updates, overrides = RECIPES[recipe]
    meter = {"device": "cpu", "observers.meter": {"use": Meter, "updates": updates}}
    rlkernel.run(recipe, [meter, {"stop.updates": 1000}, overrides], out=out, quiet=True)


def measure(recipe, ranks, threads):
    """Means over the updates after the first, which warms up."""
    with tempfile.TemporaryDirectory() as out:
        arguments = ["-m", __spec__.name, "--work", json.dumps([recipe, out])]
        if ranks == 1:
            settings = os.environ | {"OMP_NUM_THREADS": str(threads)}
            subprocess.run([sys.executable, *arguments], env=settings, check=True)
        else:
            ended = torchrun(*arguments, ranks=ranks)
            if ended.returncode:
                sys.exit(ended.stderr)
        metrics = rlkernel.RunDirectory(Path(out)).metrics()
    figures = {name: np.diff(metrics[name].value).mean() for name in ("steps", "time/seconds")}
    return figures | {name: np.median(metrics[f"sent/{name}"].value[1:]) for name in SENT_NAMES}


def break_even(seconds, sent, bandwidth, latency):
    """The ranks at which a ring takes as long as the update: 2(N - 1) hops, and twice the bytes."""
    spare = seconds - 2 * sent["bytes"] / bandwidth
    return max(1, int(1 + spare / (2 * sent["exchanges"] * latency)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="*", default=[*RECIPES])
    parser.add_argument("--work", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.work:
        work(*json.loads(arguments.work))
        return
    rows = []
    for recipe in arguments.recipes:
        one, threaded, two = (measure(recipe, *shape) for shape in [(1, 1), (1, 2), (2, 1)])
        rates = [each["steps"] / each["time/seconds"] for each in (one, threaded, two)]
        row = [f"{rate / rates[0]:.2f}" for rate in rates[1:]]
        row += [f"{one['time/seconds']:.3g}", f"{two['bytes']:,.0f}", f"{two['exchanges']:.0f}"]
        row += [f"{break_even(one['time/seconds'], two, *each):,}" for each in NETWORKS.values()]
        rows.append([recipe, *row])
    header = ["", "2 threads ×", "2 ranks ×", "seconds an update", "bytes", "exchanges", *NETWORKS]
    print_table(header, rows)


if __name__ == "__main__":
    main()
