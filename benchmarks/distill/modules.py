"""Each module's score on its test rows, against the same run with its weight at 0."""

from pathlib import Path

import contest
import torch

import rlkernel
import rlkernel.cli

ROWS_AN_UPDATE = {"memory": 8, "ethics": 2, "curiosity": 4, "reasoning": 1, "empathy": 4}
UPDATES = dict.fromkeys(ROWS_AN_UPDATE, 32) | {"memory": 80}


def config(arguments, trained, updates):
    """Every run has the same main rows and the same modules; only one weight differs."""

    def training_rows(name):
        rows = contest.read_rows(arguments.data / f"{name}.jsonl", "train")
        return contest.write_rows(rows, arguments.out / f"{name}.jsonl")

    modules = {
        name: {
            "weight": float(name == trained),
            "data": training_rows(name),
            "batch_size": ROWS_AN_UPDATE[name],
        }
        for name in arguments.modules
    }
    return {
        "device": "cpu",
        "stop": {"updates": updates},
        "trainer": {
            "use": "distill",
            "student": contest.STUDENT,
            "teacher": contest.TEACHER,
            "data": training_rows("chat"),
            "batch_size": 1,
            "learning_rate": 1e-3,
            "validation_share": 0,
            "test_share": 0,
            "modules": modules,
        },
        "losses": {"forward_kl": {}},
    }


def train(arguments, trained, updates):
    out = arguments.out / f"{trained}-{updates}"
    if not out.exists():
        rlkernel.run(config(arguments, trained, updates), arguments.set, out=out, quiet=True)
    return out


def compare(arguments, name):
    """Test rows are given only now, so that no run spends time on a score that is not wanted."""
    test = {f"trainer.modules.{name}.data": arguments.data / f"{name}.jsonl"}
    with rlkernel.load(train(arguments, name, UPDATES[name]), test) as trainer:
        systems = {"trained": trainer.scores()}
        with trainer.pair.student.untrained():
            systems["untrained"] = trainer.scores()
        (task,) = (task for task in trainer.tasks if task.label == name)
        systems["baseline"] = task.baseline()
    if name == "reasoning":  # Writing out the solutions costs twice what the score does.
        test["trainer.modules.reasoning.max_new_tokens"] = 0
    with rlkernel.load(train(arguments, "control", UPDATES[name]), test) as trainer:
        # With nothing else to learn from, the control is the untrained model.
        systems["weight 0"] = trainer.scores() if trainer.run.steps_used else systems["untrained"]
    results = [
        score.result(system, measure)
        for system, scores in systems.items()
        for measure, score in scores.items()
    ]
    return results + [
        systems["trained"][measure].change(score, f"trained less {system}", measure)
        for system in ("weight 0", "baseline")
        for measure, score in systems[system].items()
    ]


def main():
    parser = contest.parser(__doc__)
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    parser.add_argument("--modules", nargs="+", choices=ROWS_AN_UPDATE, default=[*ROWS_AN_UPDATE])
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True)
    torch.set_num_threads(1)
    for name in arguments.modules:
        rlkernel.cli.print_results(compare(arguments, name))


if __name__ == "__main__":
    main()
