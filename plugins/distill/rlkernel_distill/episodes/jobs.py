"""A row as a job: the prompt that begins an episode, and the columns for ``reset``."""

import json

import attrs

from rlkernel_distill.data import conversations
from rlkernel_distill.data.encoding import as_conversation
from rlkernel_distill.data.prompts import Prompt
from rlkernel_distill.data.records import Record, columns
from rlkernel_distill.data.splits import DataFile
from rlkernel_distill.data.spool import Spool

_RECURRENCES = 10


def read_job(record: Record) -> Prompt:
    """As in TRL, a row needs no prompt if ``reset`` gives one.

    Of a worked conversation, the job is all up to the user's last message.
    """
    if not (conversations.is_chat(record) or conversations.prompt_fields(record)):
        return Prompt(as_conversation(""), None, columns(record), is_chat=True)
    prompt = Prompt.read(record)
    asked = prompt.conversation
    users = [place for place, each in enumerate(asked.messages) if each["role"] == "user"]
    if asked.prefill:
        raise record.mistake("a job cannot begin the assistant's answer; end it with the user's")
    messages = (
        asked.messages[: users[-1] + 1]
        if users
        else [*asked.messages, *as_conversation("").messages]
    )
    asked = attrs.evolve(asked, messages=messages, tools=None)
    return Prompt(asked, prompt.answer, prompt.columns, is_chat=True)


def share_prompts(file: DataFile) -> bool:
    """Whether prompts recur so often that they are instructions, and other columns the job."""
    return bool(file.marks) and len(file.marks) >= _RECURRENCES * len(set(file.groups))


def identity(record: Record) -> str:
    """What to hold out a row by, in such a file."""
    row = {name: value for name, value in columns(record).items() if name.casefold() != "split"}
    return json.dumps(row, sort_keys=True, default=str)


def numbered_if_alike(file: DataFile) -> DataFile:
    """If every row is the same, as is usual in TRL, ``reset`` draws the jobs, so each is new."""
    if len(set(file.groups)) > 1:
        return file
    warning = (
        f"{file.path}: all rows are the same, so the test is of new jobs only if the "
        "environment's reset draws them at random"
    )
    numbers = Spool(map(str, range(len(file.marks))))
    return attrs.evolve(file, groups=numbers, warnings=(*file.warnings, warning))
