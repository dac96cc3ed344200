"""The recipe distill/tools on two tasks, as it ships: its closing table and its CPU time."""

import argparse
import time
from pathlib import Path

import rlkernel
from benchmarks.distill import shop
from rlkernel.cli import print_outcome
from tools import house_rows


def shop_options(folder):
    rows, examples = house_rows.generated(shop.Shop(), shop.job, shop.JOBS)
    house_rows.write(rows, folder / "jobs.jsonl")
    house_rows.write(examples, folder / "examples.jsonl")
    return {
        "env.factory": f"{shop.__file__}:Shop",
        "trainer.data": folder / "jobs.jsonl",
        "trainer.examples": folder / "examples.jsonl",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["house", "shop"])
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    parser.add_argument("overrides", nargs="*", help="as in trainer.algorithm=grpo")
    arguments = parser.parse_intermixed_args()
    arguments.out.mkdir(parents=True)
    options = shop_options(arguments.out) if arguments.task == "shop" else {}
    overrides = [options | {"device": "cpu"}, *arguments.overrides]
    print_outcome(rlkernel.run("distill/tools", overrides, out=arguments.out / "run"))
    print(f"{time.process_time():.0f} CPU-s in all")


if __name__ == "__main__":
    main()
