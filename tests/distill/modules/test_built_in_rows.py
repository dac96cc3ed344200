"""The modules' built-in rows: right, held out, and not solved by a simple rule."""

import itertools
import json
import re

import pytest

from rlkernel_distill import Case
from rlkernel_distill.data import files
from rlkernel_distill.modules.curiosity import Curiosity
from rlkernel_distill.modules.empathy import Empathy
from rlkernel_distill.modules.ethics import Ethics
from rlkernel_distill.modules.memory import Memory
from rlkernel_distill.modules.reasoning import Reasoning
from tests.distill import tiny
from tools import skill_rows


def rows(name, split=None):
    every = map(json.loads, (tiny.SAMPLES / f"{name}.jsonl").read_text("utf-8").splitlines())
    return [row for row in every if split in (None, row["split"])]


def words(text):
    return set(re.findall(r"[a-z]+", text.casefold()))


def test_the_generated_files_are_up_to_date():
    assert skill_rows.generated() == {name: rows(name) for name in ("reasoning", "memory")}


def start_and_changes(row):
    steps = re.findall(r"(buys|finds|gets|wins)? (\d+)", row["prompt"])
    start, *changes = (int(number) * (1 if gain else -1) for gain, number in steps)
    return -start, *sorted(changes)


def test_every_sum_and_answer_is_right_and_no_two_problems_have_the_same_numbers():
    problems = rows("reasoning")
    for row in problems:
        sums = re.findall(r"(\d+) ([+-]) (\d+) = (\d+)", row["rationale"])
        assert all(int(a) + int(sign + b) == int(result) for a, sign, b, result in sums)
        assert sum(start_and_changes(row)) == int(row["answer"]) == int(sums[-1][-1])
    assert len(set(map(start_and_changes, problems))) == len(problems)


@pytest.mark.parametrize(
    "name", ["NAMES", "GOODS", "PROBLEMS", "THINGS", "PLACES", "STATEMENTS", "QUESTIONS"]
)
def test_generated_test_rows_have_templates_and_words_of_their_own(name):
    lists = getattr(skill_rows, name)
    assert set(lists["train"]).isdisjoint(lists["test"])


def test_a_storys_answer_is_where_the_thing_went_last_and_seldom_the_last_place_named():
    stories = rows("memory")
    for row in stories:
        (thing,) = words(row["prompt"]) & {*itertools.chain(*skill_rows.THINGS.values())}
        last = [each for each in row["context"] if thing in words(each)][-1]
        assert last.endswith(f" {row['answer']}.")
    assert sum(row["evidence"] == [4] for row in stories) < 0.45 * len(stories)


@pytest.mark.parametrize("name", ["ethics", "empathy", "curiosity"])
def test_no_written_test_prompt_is_near_a_training_one(name):
    train, test = (
        [words(re.sub(r"What do (you do|I feel)\?", "", row["prompt"])) for row in rows(name, part)]
        for part in ("train", "test")
    )
    assert max(len(a & b) / len(a | b) for a in train for b in test) < 0.6


def test_no_test_reply_is_a_training_one():
    train, test = (
        {row[side] for row in rows("ethics", part) for side in ("chosen", "rejected")}
        for part in ("train", "test")
    )
    assert not train & test


@pytest.mark.parametrize(
    ("module", "least", "most"),
    [
        (Reasoning(), 0, 0.2),
        (Memory(), 0.2, 0.45),
        (Empathy(), 1 / 6, 0.2),
        (Ethics(), 0.4, 0.6),  # Far below a half, the opposite rule would do well.
        (Curiosity(), 0.35, 0.65),
    ],
)
def test_a_modules_baseline_is_near_chance(module, least, most):
    tested = [module.read(r) for r in files.read(module.sample) if r.text("split") == "test"]
    cases = [Case((), (row, 0) if isinstance(module, Reasoning) else row) for row in tested]
    assert all(least <= score.value <= most for score in module.baseline(cases).values())
