"""Running a recipe on one thread, and saying what it cost."""

import argparse
import time
from pathlib import Path

import attrs
import torch

import rlkernel
from rlkernel.cli import print_results

SENTENCES = Path(__file__).with_name("sentences.txt").resolve()
STAMPS = []


@attrs.frozen
class Stopwatch:
    @rlkernel.hookimpl
    def on_checkpoint(self):
        STAMPS.append(time.process_time())


def parser(description):
    made = argparse.ArgumentParser(description=description)
    made.add_argument("--out", type=Path, required=True, help="a new folder")
    made.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    return made


def arguments(description):
    return parser(description).parse_intermixed_args()


def run(recipe, overrides, out):
    """Print the run's table, and return its figures by system and measure."""
    torch.set_num_threads(1)
    fixed = ["device=cpu", "observers.stopwatch.use=timed:Stopwatch"]
    results = rlkernel.run(recipe, [*fixed, *overrides], out=out).results()
    print_results(results)
    evaluating = time.process_time() - STAMPS[-1]
    print(f"CPU-seconds: {STAMPS[-1]:.0f} to start and train, {evaluating:.0f} to evaluate.")
    return {(each.system, each.measure): each.value for each in results}
