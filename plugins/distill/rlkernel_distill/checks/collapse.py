"""Telling a student that has collapsed to a few answers from one whose task has only a few."""

import itertools
import re
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

import rlkernel
from rlkernel_distill.answers import Answers
from rlkernel_distill.checks.probe import Probe
from rlkernel_distill.checks.variety import LEAST_ANSWERS, are_few, counts, plain
from rlkernel_distill.data.calls import canonical
from rlkernel_distill.data.encoding import Example, Tokens
from rlkernel_distill.data.splits import Rows
from rlkernel_distill.episodes.played import Played
from rlkernel_distill.tasks import evaluation
from rlkernel_distill.tasks.sampling import SamplingTask
from rlkernel_distill.tasks.task import Task

_ENOUGH_ROWS, _MOST_ROWS = 16, 32
_FIRST_TOKENS, _OPENING_CHARACTERS = 6, 16


@attrs.frozen
class Collapse:
    answers: Sequence[str]
    asked: str
    """What they answer, in words."""

    @property
    def repeats(self) -> list[int]:
        """How often it gives each answer that it gives more than once."""
        return [count for count in counts(self.answers).values() if count > 1]

    def __str__(self) -> str:
        kinds = len(self.repeats)
        given = "the same answer" if kinds == 1 else f"one of {kinds} answers"
        return f"{given} to {sum(self.repeats)} of {len(self.answers)} {self.asked}"


@attrs.frozen
class _Replies:
    """The student's answers to some of a task's own rows."""

    answers: Sequence[str]
    collapsed: bool
    taught: Sequence[str] = ()
    """What those rows teach it to say."""


def find_collapse(
    tasks: Sequence[Task[Any]], tested: Answers | None, before: Probe, after: Probe
) -> Collapse | None:
    """``tested`` has the student's answers to the first task's test rows, if it has given them."""
    suspect = are_few(after.answers, before.answers)
    own = [_replies(tasks[0], tested, suspect)]
    own += [_supervised(task) for task in tasks[1:] if suspect]
    if own[0].collapsed:
        return Collapse(own[0].answers, "prompts of its task")
    said = [text for each in own for text in (*each.answers, *each.taught)]
    # An episode's closing words report a job, and are no style in which to answer a question.
    if suspect and (isinstance(tested, Played) or not _are_in_style(after.answers, said)):
        return Collapse(after.answers, "general questions")
    return None


def _replies(task: Task[Any], tested: Answers | None, suspect: bool) -> _Replies:
    """Write no more answers than there are, unless something points to a collapse."""
    if tested and len(tested.total) >= _ENOUGH_ROWS:
        return _scored(task.run, tested)
    if not len(rows := _some_rows(task)):
        return _Replies([], collapsed=False)
    if isinstance(task, SamplingTask) and not suspect:
        prompts = [case.examples[0].prompt for case in task.cases(_some_rows(task, _ENOUGH_ROWS))]
        room = min(_FIRST_TOKENS, task.pair.options.max_new_tokens)
        suspect = are_few(_generate(task, prompts, room), list(map(str, prompts)))
    if not suspect:
        return _Replies([], collapsed=False)
    if evaluation.is_answered(task):
        return _scored(task.run, evaluation.answer(task, rows))
    return _supervised(task)


def _scored(run: rlkernel.Run, answers: Answers) -> _Replies:
    batch = answers.batch
    if isinstance(answers, Played):
        return _episodes(answers)
    samples = zip(batch.completions, batch.answers, batch.reference_calls, strict=True)
    referenced = [
        (text, wanted + "".join(canonical(calls or ())))
        for text, wanted, calls in samples
        if wanted is not None
    ]
    few = are_few(batch.completions, list(map(str, batch.prompts)))
    if few and len(referenced) >= LEAST_ANSWERS:
        few = are_few(*zip(*referenced, strict=True))
    collapsed = few and not _fit_their_prompts(run, answers)
    return _Replies(batch.completions, collapsed, [wanted for _, wanted in referenced])


def _episodes(played: Played) -> _Replies:
    """Few distinct episodes are right if they succeed more often than any one of them could."""
    transcripts, successes = played.transcripts, played.successes
    few = are_few(transcripts, [str(each.prompt.conversation.messages) for each in played.episodes])
    fit = successes.all() or successes.sum() > max(counts(transcripts).values())
    return _Replies(transcripts, few and not fit)


def _supervised(task: Task[Any]) -> _Replies:
    """Compare the student's first turn in some rows with the one that the rows teach."""
    decode, cases = task.pair.encoder.decode, task.cases(_some_rows(task), held_out=True)
    examples = [case.examples[0] for case in cases if case.examples]
    prompts = [example.prompt for example in examples]
    answers = _generate(task, prompts, task.pair.options.max_new_tokens)
    collapsed = are_few(answers, [decode(_turns(example)[0]) for example in examples])
    turns = (turn for case in cases for example in case.examples for turn in _turns(example))
    return _Replies(answers, collapsed, list(map(decode, turns)))


def _fit_their_prompts(run: rlkernel.Run, answers: Answers) -> bool:
    """Whether the answers clearly earn less on each other's rows, as a classifier's do."""
    batch = answers.batch
    if not run.config.rewards:
        return False
    order = rlkernel.derive_rng("collapse").permutation(len(answers.total)).tolist()
    shuffled = attrs.evolve(
        batch,
        prompts=[batch.prompts[row] for row in order],
        answers=[batch.answers[row] for row in order],
        reference_calls=[batch.reference_calls[row] for row in order],
        columns={name: [cells[row] for row in order] for name, cells in batch.columns.items()},
    )
    lead = np.nan_to_num(answers.total[order] - Answers.of(run, shuffled).total)
    return (rlkernel.Result.of_mean("", "", lead).low or 0) > 0


def _are_in_style(answers: Sequence[str], said: Sequence[str]) -> bool:
    """Whether most answers open with words that the task has too: a label, a preamble, "Done."."""
    texts = "\n".join(map(plain, said))

    def is_said(answer: str) -> bool:
        end = r"(?!\w)" if len(answer) <= _OPENING_CHARACTERS else ""
        opening = rf"(?<!\w){re.escape(answer[:_OPENING_CHARACTERS])}{end}"
        return bool(answer and re.search(opening, texts))

    return 2 * sum(map(is_said, map(plain, answers))) > len(answers)


def _some_rows(task: Task[Any], count: int = _MOST_ROWS) -> Rows:
    """Training rows will do, since right answers are not being counted. A file may be sorted."""
    test, train = task.dataset.rows.test, task.dataset.rows.train
    rows = test if len(test) >= min(_ENOUGH_ROWS, len(train)) else train
    chosen = rlkernel.derive_rng("collapse").permutation(rows.indices)[:count]
    return attrs.evolve(rows, indices=chosen)


def _generate(task: Task[Any], prompts: Sequence[Tokens], room: int) -> list[str]:
    return list(map(task.pair.encoder.decode, task.pair.student.generate(prompts, room)))


def _turns(example: Example) -> list[Tokens]:
    """The runs of supervised tokens."""
    runs = itertools.groupby(enumerate(example.supervised), lambda pair: pair[1] - pair[0])
    return [tuple(example.tokens[place] for _, place in run) for _, run in runs]
