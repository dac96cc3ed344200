"""Judging the student by its greedy answers: with the run's rewards, and by its tool calls."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import rlkernel
from rlkernel_distill.answers import Answers
from rlkernel_distill.data.encoding import Encoder, Tokens
from rlkernel_distill.data.prompts import Prompt
from rlkernel_distill.data.records import Record
from rlkernel_distill.data.splits import Rows
from rlkernel_distill.data.templates import ChatTemplateError
from rlkernel_distill.episodes.rollouts import Rollouts
from rlkernel_distill.tasks.sampling import SamplingTask
from rlkernel_distill.tasks.task import Task
from rlkernel_distill.text_batch import TextBatch


def is_answered(task: Task[Any]) -> bool:
    """Whether the closing table judges the student's own answers to the test rows."""
    if task.run.config.rewards or task.run.config.env:
        return True
    rows = task.dataset.rows.test
    return any(_judged(task, rows)) and not _unreadable_calls(task, rows)


def check_calls(task: Task[Any]) -> None:
    """Refuse rewards on calls that cannot be read. A run with no rewards can still train."""
    rows = task.dataset.rows
    if not (error := _unreadable_calls(task, itertools.chain(rows.validation, rows.test))):
        return
    if task.run.config.rewards:
        raise error
    task.run.log.warning("unread_calls", message=f"There will be no call accuracy, as {error}")


def answer(task: Task[Any], rows: Rows, examples: Sequence[Prompt] = ()) -> Answers:
    """Answer an algorithm's ``rows`` as the student now is, after any worked ``examples``."""
    if isinstance(task, SamplingTask) and task.rollouts:
        played = task.rollouts.by_student(list(rows))
        played.record(task.run)
        return played
    pair, room = task.pair, task.pair.options.max_new_tokens
    # The split keeps a row's last prompt out of training, but rows may begin alike.
    judged = [
        [*(each for each in earlier if not task.dataset.rows.train.hold(each.conversation)), last]
        for *earlier, last in _judged(task, rows)
    ]
    prompts = [prompt for decisions in judged for prompt in decisions]
    tokens = [_encode(prompt, examples, pair.encoder, room) for prompt in prompts]
    replies = pair.student.generate(tokens, room)
    batch = TextBatch.of(task.run, pair.student, prompts, replies, task.dataset.columns)
    return Answers.of(task.run, batch, [row for row, each in enumerate(judged) for _ in each])


def baseline_answers(task: Task[Any]) -> dict[str, Answers]:
    """By system: those of the untrained student to the test rows, and of the baselines."""
    if isinstance(task, SamplingTask) and task.rollouts:
        return _baseline_episodes(task, task.rollouts)
    rows = task.dataset.rows
    answered = (each[-1] for each in _judged(task, rows.train) if each[-1].answer is not None)
    examples = list(itertools.islice(answered, task.pair.options.few_shot))
    with task.pair.student.untrained():
        systems = {"untrained": answer(task, rows.test)}
        return systems | ({"few-shot": answer(task, rows.test, examples)} if examples else {})


def _baseline_episodes(task: SamplingTask[Any], rollouts: Rollouts) -> dict[str, Answers]:
    """Here the untrained student is the base model, since initial weights are a baseline."""
    student, jobs = task.pair.student, list(task.dataset.rows.test)
    shots = list(itertools.islice(task.shots, task.pair.options.few_shot))
    with student.without_adapter():
        systems: dict[str, Answers] = {"untrained": rollouts.by_student(jobs)}
        if shots:
            systems["few-shot"] = rollouts.by_student(jobs, shots=shots)
    if student.was_fine_tuned:
        with student.fine_tuned():
            systems["SFT alone"] = rollouts.by_student(jobs)
    return systems


def _judged(task: Task[Any], rows: Iterable[Record]) -> Iterator[list[Prompt]]:
    """Each row's decisions. With no rewards, only those with tools and a reference answer."""
    for record in rows:
        if task.run.config.rewards:
            yield task.options.prompt(record).decisions
            continue
        try:
            decisions = task.options.prompt(record).decisions
        except rlkernel.InputError:  # Such as plain text, which has no prompt.
            continue
        if worked := [each for each in decisions if each.transcript and each.answer is not None]:
            yield worked


def _unreadable_calls(task: Task[Any], rows: Iterable[Record]) -> ChatTemplateError | None:
    try:
        for prompt, *_ in _judged(task, rows):
            if prompt.uses_tools:
                task.pair.encoder.require_readable_calls(prompt.conversation.tools)
    except ChatTemplateError as error:
        return error
    return None


def _encode(prompt: Prompt, examples: Sequence[Prompt], encoder: Encoder, room: int) -> Tokens:
    asked, shots = prompt.conversation, [each.worked for each in examples]
    if prompt.uses_tools:
        return encoder.whole_prompt(asked, room, shots) or encoder.prompt(asked, room)
    return encoder.prompt(asked.after(shots), room)
