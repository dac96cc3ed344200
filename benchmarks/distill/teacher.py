"""What the student learns from the teacher's answers alone, when a reward filters them.

The task is `orders`. Its reference answers reach only the reward and the few-shot baseline.
"""

import argparse
import time
from pathlib import Path

import contest
import torch

import rlkernel
from rlkernel.cli import print_outcome
from rlkernel_distill.modules.module import SAMPLES

SETTINGS = {
    "device": "cpu",
    "observers.stopwatch.use": "contest:Stopwatch",
    "trainer.teacher_quantization": "int8",
    "trainer.teacher_writes": "all",
    "trainer.min_reward": 1,
    "trainer.max_new_tokens": 40,
    "trainer.sampling_temperature": 0.8,
    "trainer.learning_rate": 1e-3,
    "trainer.epochs": 2,
    "trainer.validation_share": 0,
    "losses": {"likelihood": {}},
    "rewards.right.use": "exact_match",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    parser.add_argument("--rows", type=int, default=32, help="training prompts")
    parser.add_argument("--test-rows", type=int, default=50)
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    arguments = parser.parse_intermixed_args()
    torch.set_num_threads(1)
    arguments.out.mkdir(parents=True)
    limits = {"train": arguments.rows, "test": arguments.test_rows}
    rows = [
        row
        for split, limit in limits.items()
        for row in contest.read_rows(SAMPLES / "orders.jsonl", split)[:limit]
    ]
    files = {
        "trainer.data": contest.write_rows(rows, arguments.out / "rows.jsonl"),
        "trainer.cache.folder": arguments.out / "cache",
    }
    overrides = [SETTINGS, files, *arguments.overrides]
    print_outcome(rlkernel.run("distill/chat", overrides, out=arguments.out / "run"))
    written, trained = contest.STAMPS[0], contest.STAMPS[-1]
    print(
        f"CPU-seconds: {written:.0f} to start and for the teacher to write; "
        f"{trained - written:.0f} to train; {time.process_time() - trained:.0f} to evaluate."
    )


if __name__ == "__main__":
    main()
