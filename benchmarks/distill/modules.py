"""What the skill modules learn by the recipe distill/skills, and its cost.

skills    the recipe as it ships
bayes     that run against naive Bayes on the words of the same rows; give the same --out
working   reasoning in that run, against the same rows with no working; give the same --out
emotions  the recipe with empathy alone, on DATA/emotions.jsonl
"""

import argparse
import collections
import math
import re
import time
from pathlib import Path

import attrs
import contest
import torch

import rlkernel
from rlkernel.cli import print_outcome, print_results
from rlkernel_distill import Case, Score
from rlkernel_distill.modules.module import SAMPLES
from rlkernel_distill.modules.reasoning import Reasoning

FIVE = ["reasoning", "memory", "ethics", "empathy", "curiosity"]


@attrs.define(kw_only=True)
class NoWorking(Reasoning):
    """Reasoning, trained on the closing sentence alone."""

    def prepare(self, row, encoder):
        return Case((encoder.exchange(row.prompt, f"The answer is {row.answer}."),), (row, 0))


def only(*names):
    return {f"trainer.modules.{other}.enabled": False for other in FIVE if other not in names}


def scores(run, *names):
    """The trained model's. A run's stored results lack the cases that a paired interval needs."""
    with rlkernel.load(run, only(*names), trust=True) as trainer:
        return trainer.scores()


def timed_run(out, settings, overrides):
    settings = settings | {"device": "cpu", "observers.stopwatch.use": "contest:Stopwatch"}
    print_outcome(rlkernel.run("distill/skills", [settings, *overrides], out=out))
    started, trained, total = contest.STAMPS[0], contest.STAMPS[-1], time.process_time()
    print(
        f"CPU-seconds: {total:.0f}, of which {started:.0f} to start, "
        f"{trained - started:.0f} to train and validate, and {total - trained:.0f} to evaluate."
    )


def naive_bayes(labelled):
    """From texts and their labels, a function that gives a text's log-likelihood under a label."""
    counts = collections.defaultdict(collections.Counter)
    for text, label in labelled:
        counts[label].update(words(text))
    known = set().union(*counts.values())

    def log_likelihood(text, label):
        seen, total = counts[label], counts[label].total() + len(known)
        return sum(math.log((seen[word] + 1) / total) for word in words(text) if word in known)

    return log_likelihood


def words(text):
    return re.findall(r"\w+", text.casefold())


def feelings_by_words(path):
    train, test = (contest.read_rows(path, split) for split in ("train", "test"))
    fit = naive_bayes((row["prompt"], row["choices"][row["answer"]]) for row in train)
    ranked = [[fit(row["prompt"], choice) for choice in row["choices"]] for row in test]
    hits = [each.index(max(each)) == row["answer"] for each, row in zip(ranked, test, strict=True)]
    return Score.of_share(hits)


def preferences_by_words(path):
    train, test = (contest.read_rows(path, split) for split in ("train", "test"))
    fit = naive_bayes((row[side], side) for row in train for side in ("chosen", "rejected"))

    def odds(text):
        return fit(text, "chosen") - fit(text, "rejected")

    hits = [odds(row["chosen"]) > odds(row["rejected"]) for row in test]
    return Score.of_share(hits)


def vagueness_by_words(path):
    train, test = (contest.read_rows(path, split) for split in ("train", "test"))
    fit = naive_bayes((row["prompt"], row["vague"]) for row in train)
    odds = [fit(row["prompt"], True) - fit(row["prompt"], False) for row in test]
    return Score.of_auroc(odds, [row["vague"] for row in test])


def skills(arguments):
    timed_run(arguments.out / "skills", {}, arguments.overrides)


def bayes(arguments):
    rivals = {
        "ethics": preferences_by_words,
        "empathy": feelings_by_words,
        "curiosity": vagueness_by_words,
    }
    trained, results = scores(arguments.out / "skills", *rivals), []
    for name, rival in rivals.items():
        measure = f"{name}/score"
        systems = {"naive Bayes": rival(SAMPLES / f"{name}.jsonl"), "trained": trained[measure]}
        results += rlkernel.compare(measure, systems, against=["naive Bayes"])
    print_results(results)


def working(arguments):
    """The control trains alone, so that no other module can hold it back."""
    settings = {"device": "cpu", "evaluate": False, "trainer.modules.reasoning.use": NoWorking}
    overrides = [settings | only("reasoning"), *arguments.overrides]
    bare = rlkernel.run("distill/skills", overrides, out=arguments.out / "bare")
    runs, measure = (
        {"no working": bare, "trained": arguments.out / "skills"},
        "reasoning/exact_match",
    )
    systems = {system: scores(run, "reasoning")[measure] for system, run in runs.items()}
    print_results(rlkernel.compare(measure, systems, against=["no working"]))


def emotions(arguments):
    path = arguments.data / "emotions.jsonl"
    settings = {"trainer.modules.empathy.data": path, "trainer.modules.empathy.batch_size": 8}
    timed_run(arguments.out / "emotions", settings | only("empathy"), arguments.overrides)
    print_results([feelings_by_words(path).result("naive Bayes", "empathy/score")])


def main():
    parts = {each.__name__: each for each in (skills, bayes, working, emotions)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("--out", type=Path, required=True, help="the folder for the runs")
    parser.add_argument("--data", type=Path, help="the folder of data files")
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    arguments = parser.parse_intermixed_args()
    if arguments.part == "emotions" and not arguments.data:
        parser.error("emotions needs --data")
    torch.set_num_threads(1)
    parts[arguments.part](arguments)


if __name__ == "__main__":
    main()
