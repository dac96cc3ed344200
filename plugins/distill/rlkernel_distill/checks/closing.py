"""The checks that end an evaluation, and what the run says about them."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

import rlkernel
from rlkernel import Result, Score
from rlkernel_distill.answers import Answers
from rlkernel_distill.checks.collapse import find_collapse
from rlkernel_distill.checks.probe import Probe, questions
from rlkernel_distill.data.templates import ChatTemplateError
from rlkernel_distill.tasks.task import Task

_SHOWN = 2
"""Test prompts, and as many general questions."""
_WIDTH = 88


def failed_checks(tasks: Sequence[Task[Any]], answers: Mapping[str, Answers]) -> list[Result]:
    """Show some answers, check the student, and return the table's rows for each check it fails.

    ``answers`` has each system's to the test rows, if there are any.
    """
    run, pair = tasks[0].run, tasks[0].pair
    with rlkernel.progress("Checking for collapse and forgetting"):
        try:
            after = Probe.of(pair.student)
        except ChatTemplateError as error:
            message = f"The model was not checked, since the probe cannot be asked: {error}"
            run.log.warning("not_checked", message=message)
            return []
        with pair.student.without_adapter():  # The initial weights may have done the damage.
            before = Probe.of(pair.student)
        collapse = find_collapse(tasks, answers.get("trained"), before, after)
    base = "base model" if pair.options.initial_weights else "untrained"
    shown = [*_test_answers(answers), *_general_answers(base, before, after)]
    run.log.info("answers", message="\n".join(["Some answers, before and after:", *shown]))

    figures = (
        f"Of {len(questions())} general questions, it knows {sum(after.known)} "
        f"({base}: {sum(before.known)}), and answers {sum(after.right)} with no lead-in "
        f"({base}: {sum(before.right)})"
    )
    failed = []
    if collapse:
        run.log.warning("collapsed", message=f"The model collapsed: it gives {collapse}")
        share = sum(collapse.repeats) / len(collapse.answers)
        failed += [Result("trained", "repeated answers", share, percent=True, failure="collapsed")]
    if after.has_forgotten(before):
        run.log.warning("forgot", message=f"The model forgot. {figures}")
        scores = {base: Score.of_share(before.known), "trained": Score.of_share(after.known)}
        failed += [
            attrs.evolve(row, failure="forgot") if row.system == "trained" else row
            for row in rlkernel.compare("general knowledge", scores, against=[base])
        ]
    elif not collapse:
        run.log.info("checks", message=f"The model passed its checks. {figures}")
    return failed


def _test_answers(answers: Mapping[str, Answers]) -> list[str]:
    if not answers:
        return []
    systems = {name: answers[name].transcripts for name in ("untrained", "trained")}
    lines = []
    for row, prompt in enumerate(answers["trained"].batch.prompts[:_SHOWN]):
        asked = prompt if isinstance(prompt, str) else prompt[-1]["content"]
        lines += _exchange(asked, {name: texts[row] for name, texts in systems.items()})
    return lines


def _general_answers(base: str, before: Probe, after: Probe) -> list[str]:
    """Any that the student no longer gets right come first."""
    rows = sorted(range(len(questions())), key=lambda row: after.right[row] - before.right[row])
    lines = []
    for row in rows[:_SHOWN]:
        replies = {base: before.answers[row], "trained": after.answers[row]}
        lines += _exchange(questions()[row].question, replies)
    return lines


def _exchange(prompt: str, replies: Mapping[str, str]) -> list[str]:
    return [_quoted(prompt), *(f"  {name:<10} {_quoted(text)}" for name, text in replies.items())]


def _quoted(text: str) -> str:
    """One short line, which cannot pass for a line of ours. A long text loses its middle."""
    if len(text) > _WIDTH:
        text = f"{text[: _WIDTH // 2]}…{text[-_WIDTH // 2 :]}"
    return repr(text)
