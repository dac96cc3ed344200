"""Worked conversations to fine-tune on: the user's own, and episodes that a teacher has played."""

import collections
import functools
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import attrs

import rlkernel
from rlkernel_distill.data import conversations, files
from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.data.encoding import Example
from rlkernel_distill.data.records import Record
from rlkernel_distill.data.splits import DataFile, Rows
from rlkernel_distill.data.templates import ChatTemplateError
from rlkernel_distill.episodes.episode import Episode
from rlkernel_distill.episodes.jobs import read_job
from rlkernel_distill.episodes.players import TeacherPlayer
from rlkernel_distill.episodes.rollouts import Rollouts

_KEY, _TEACHERS = "trainer.examples", "teacher.jsonl"


@attrs.frozen
class Worked:
    conversation: Conversation
    examples: tuple[Example, ...]

    @classmethod
    def read(cls, rollouts: Rollouts, record: Record) -> "Worked":
        """With the env's tools, so that the model is given one list of them."""
        conversation = attrs.evolve(conversations.read(record), tools=rollouts.schemas)
        if not conversation.answers:
            raise record.mistake("an example needs the assistant's messages")
        rollouts.require_known(record, sorted(_tools_called(conversation)))
        try:
            examples = rollouts.pair.encoder.examples(conversation)
        except ChatTemplateError as error:
            raise record.mistake(str(error)) from None
        if any(each.truncated for each in examples):
            raise record.mistake("the example is too long; raise trainer.max_length")
        return cls(conversation, examples)

    @classmethod
    def of(cls, episode: Episode) -> "Worked":
        opening = frozenset(range(len(episode.prompt.conversation.messages)))
        return cls(attrs.evolve(episode.conversation, context=opening), episode.examples())


def most_varied(examples: Sequence[Conversation]) -> Iterator[Conversation]:
    """Examples in the order for a prompt: each shows the most tools that those before do not."""
    left, shown = list(examples), set[str]()
    while left:
        best = max(left, key=lambda each: (len(_tools_called(each) - shown), -len(each.messages)))
        shown = set() if _tools_called(best) <= shown else shown
        shown |= _tools_called(best)
        left.remove(best)
        yield best


def _tools_called(conversation: Conversation) -> set[str]:
    trained = (conversation.messages[place] for place in conversation.answers)
    return {call["function"]["name"] for each in trained for call in each.get("tool_calls", ())}


def read_examples(rollouts: Rollouts, path: Path, test: Rows) -> list[Worked]:
    """Those of a file, but for any whose prompt is a test job's."""
    run = rollouts.pair.run
    file = DataFile.read(path, lambda record: read_job(record).conversation)
    run.pin(_KEY, file.digest, path)
    none = (0.0, 0)
    parts = run.split(
        _KEY, file.groups, validation=none, test=none, test_set=test.groups, marks=file.marks
    )
    return [Worked.read(rollouts, record) for record in Rows(file, parts.train)]


def teachers_examples(rollouts: Rollouts, jobs: Sequence[Record], attempts: int) -> list[Worked]:
    """The teacher's successes. The run keeps them, since a tool may answer otherwise next time."""
    run = rollouts.pair.run
    path = run.directory / _TEACHERS
    if run.training and not path.exists():
        own = _play(rollouts, jobs[run.rank :: run.ranks], attempts)
        parts = run.gather(own)
        rows = [row for found, _ in parts for row in found]
        ends = sum((ends for _, ends in parts), collections.Counter[str]())
        message = f"The teacher did {len(rows):,} of {len(jobs):,} jobs"
        if ends:
            counted = ", ".join(f"{end} {count:,}" for end, count in ends.most_common())
            message += f". Its other episodes ended so: {counted}"
        if not rows:
            raise rlkernel.InputError(
                f"{message}. Check env.success_reward, or use a better teacher"
            )
        run.log.info("teacher_episodes", message=message, jobs=len(jobs), kept=len(rows))
        if run.rank == 0:
            with rlkernel.write_aside(path) as partial:
                partial.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
        run.gather(None)  # No rank may read it before it is written.
    return [Worked.read(rollouts, record) for record in files.read(path)]


def _play(
    rollouts: Rollouts, jobs: Sequence[Record], attempts: int
) -> tuple[list[dict[str, Any]], collections.Counter[str]]:
    """A row for each job that some attempt does, and how the other attempts ended."""
    writer, rows, ends = rollouts.pair.writer, [], collections.Counter[str]()
    for attempt in range(attempts):
        if not jobs:
            break
        played = rollouts.play(jobs, functools.partial(TeacherPlayer, writer, attempt))
        left = []
        for job, episode, succeeded in zip(jobs, played.episodes, played.successes, strict=True):
            if problem := _problem(rollouts, episode, succeeded=succeeded):
                ends[problem] += 1
                left.append(job)
            else:
                rows.append(episode.as_row())
        jobs = left
    writer.release()
    return rows, ends


def _problem(rollouts: Rollouts, episode: Episode, *, succeeded: bool) -> str | None:
    if not episode.is_complete:
        return str(episode.end)
    if not succeeded:
        return "with too low a reward"
    try:
        Worked.read(rollouts, Record(episode.place, episode.as_row()))
    except rlkernel.InputError:
        return "too long for trainer.max_length, or unfit for the student's template"
    return None
