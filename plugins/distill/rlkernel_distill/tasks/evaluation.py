"""Judging the student by its greedy answers, with the run's rewards."""

import itertools
from collections.abc import Sequence
from typing import Any

from rlkernel_distill.answers import Answers
from rlkernel_distill.data.prompts import Prompt
from rlkernel_distill.data.splits import Rows
from rlkernel_distill.tasks.task import Task
from rlkernel_distill.text_batch import TextBatch


def is_answered(task: Task[Any]) -> bool:
    """Whether the closing table judges the student's own answers to the test rows."""
    return bool(task.run.config.rewards)


def answer(task: Task[Any], rows: Rows, examples: Sequence[Prompt] = ()) -> Answers:
    """Answer an algorithm's ``rows`` as the student now is, after any worked ``examples``."""
    pair, room = task.pair, task.pair.options.max_new_tokens
    prompts = list(map(task.options.prompt, rows))
    tokens = [pair.encoder.prompt(prompt.after(examples), room) for prompt in prompts]
    replies = pair.student.generate(tokens, room)
    batch = TextBatch.of(task.run, pair.student, prompts, replies, task.dataset.columns)
    return Answers.of(task.run, batch)


def untrained_answers(task: Task[Any]) -> dict[str, Answers]:
    """By system: those of the untrained student to the test rows, and of the same few-shot."""
    rows = task.dataset.rows
    answered = (each for each in map(task.options.prompt, rows.train) if each.answer is not None)
    examples = list(itertools.islice(answered, task.pair.options.few_shot))
    with task.pair.student.untrained():
        systems = {"untrained": answer(task, rows.test)}
        return systems | ({"few-shot": answer(task, rows.test, examples)} if examples else {})
