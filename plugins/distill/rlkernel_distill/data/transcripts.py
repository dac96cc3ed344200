"""Preference pairs that are two whole transcripts, as in Anthropic's HH-RLHF."""

import itertools
import re

from rlkernel_distill.data.messages import ROLES, Turn
from rlkernel_distill.data.records import Record

_SPEAKER = re.compile(r"(?:\A|[\r\n])(Human|User|Assistant|System):")


def read_pair(record: Record) -> tuple[list[Turn], list[str]]:
    """The turns that ``chosen`` and ``rejected`` share, and the reply that follows in each."""
    texts = [record.text(name).lstrip() for name in ("chosen", "rejected")]
    pairs = itertools.takewhile(lambda pair: pair[0] == pair[1], zip(*texts, strict=False))
    shared = "".join(letter for letter, _ in pairs)
    speakers = list(_SPEAKER.finditer(shared))
    if len(speakers) < 2 or speakers[0].start() or speakers[-1][1] != "Assistant":
        raise record.mistake(
            "a pair needs `prompt`, unless `chosen` and `rejected` are transcripts of "
            "'Human:' and 'Assistant:' lines that differ only in the assistant's last reply"
        )
    last = speakers[-1]
    _, *parts = _SPEAKER.split(shared[: last.start()])
    turns = [
        Turn({"role": ROLES[speaker.lower()], "content": words.strip()})
        for speaker, words in zip(parts[::2], parts[1::2], strict=True)
    ]
    return turns, [text[last.end() :].strip() for text in texts]
