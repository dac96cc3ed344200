"""Kill and mistreat real runs of every trainer. Each must end as one that was left alone."""

import argparse
import random
import sys
import tempfile
import time
from pathlib import Path

import torch

from benchmarks.faults import kills
from benchmarks.faults.jobs import Job, outcome
from benchmarks.faults.mishaps import MISHAPS
from rlkernel.cli import print_table
from tools.jobs import TRAINER_JOBS


def survives(mishap, job, expected, folder):
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        out = Path(scratch, "run")
        MISHAPS[mishap](job, out)
        job.go(out)
        found = outcome(out)
    if differences := [part for part in expected if found[part] != expected[part]]:
        print(f"After {mishap!r}, these differ: {', '.join(differences)}", file=sys.stderr)
    return not differences


def try_trainer(name, arguments, folder):
    """A column of the table, and whether all was well."""
    draws, job = random.Random(f"{name} {arguments.seed}"), Job.named(name, folder)
    expected = outcome(job.go(folder / "alone"))
    start = time.monotonic()
    assert outcome(job.go(folder / "again")) == expected
    seconds = time.monotonic() - start
    landed, runs, lost = kills.torment(job, expected, folder, arguments.kills, seconds, draws)
    chosen = draws.sample([*MISHAPS], arguments.mishaps)
    survived = {each: survives(each, job, expected, folder) for each in MISHAPS if each in chosen}
    column = {f"kills: {phase}": landed[phase] for phase in [*kills.PHASES, kills.ANYWHERE]}
    column |= {"runs killed": runs, "runs lost": lost}
    column |= {each: "whole" if whole else "LOST" for each, whole in survived.items()}
    return column, not lost and all(survived.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trainers", nargs="+", choices=TRAINER_JOBS, default=TRAINER_JOBS)
    parser.add_argument("--kills", type=int, default=50, help="for each trainer")
    parser.add_argument("--mishaps", type=int, default=len(MISHAPS), help="how many to draw")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--disk", help="work here, and fill it up if it has under 1 GB free")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    columns, verdicts = {}, []
    for name in arguments.trainers:
        with tempfile.TemporaryDirectory(dir=arguments.disk) as folder:
            columns[name], whole = try_trainer(name, arguments, Path(folder))
        verdicts.append(whole)
    rows = dict.fromkeys(row for column in columns.values() for row in column)
    cells = [[row, *(str(column.get(row, "")) for column in columns.values())] for row in rows]
    print_table(["", *columns], cells)
    return not all(verdicts)


if __name__ == "__main__":
    sys.exit(main())
