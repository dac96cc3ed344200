"""What distill/reward learns on a task, beside the untrained and few-shot models, and its cost.

With --data it also gives the loss on the test rows of chat.jsonl, before and after.
"""

import argparse
import time
from pathlib import Path

import contest
import tasks
import torch

import rlkernel
from rlkernel.cli import print_outcome, print_results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=tasks.TASKS)
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    parser.add_argument("--data", type=Path, help="the folder of data files")
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    arguments = parser.parse_intermixed_args()
    torch.set_num_threads(1)
    arguments.out.mkdir(parents=True)
    rows, settings = tasks.TASKS[arguments.task]()
    settings |= {"device": "cpu", "observers.stopwatch.use": "contest:Stopwatch"}
    settings["trainer.data"] = contest.write_rows(rows, arguments.out / "rows.jsonl")
    run = rlkernel.run(
        "distill/reward", [settings, *arguments.overrides], out=arguments.out / "run"
    )
    print_outcome(run)
    trained = contest.STAMPS[-1]
    print(
        f"CPU-seconds: {trained:.0f} to start, train and validate; "
        f"{time.process_time() - trained:.0f} to evaluate."
    )
    if arguments.data:
        chat = {
            "algorithm": "distillation",
            "kl_weight": 0,
            "test_data": arguments.data / "chat.jsonl",
        }
        changes = {f"trainer.{key}": value for key, value in chat.items()} | {"rewards": None}
        print_results(rlkernel.evaluate(run, changes, trust=True))


if __name__ == "__main__":
    main()
