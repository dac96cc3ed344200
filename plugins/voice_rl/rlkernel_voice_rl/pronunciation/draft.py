"""A lexicon for the user to edit, with a line for each finding."""

import itertools
import os
from collections.abc import Sequence
from pathlib import Path

from rlkernel_voice_rl.pronunciation.finding import Finding

_HEADINGS = {
    "dictionary": "The dictionary has these otherwise. Delete a line if the voice was right.",
    "symbol": "Signs and abbreviations that are read literally.",
    "unknown": "Not in the dictionary. If one is wrong, respell it and remove the #.",
    "misheard": "Misheard by the ASR model. If one is wrong, respell it and remove the #.",
}


def file_in(folder: str | os.PathLike[str], lexicon: str | os.PathLike[str] | None) -> Path:
    """Name the draft. One that the user has edited and passed back is left alone."""
    file = Path(folder, "draft.txt")
    is_given = lexicon is not None and Path(lexicon).resolve() == file.resolve()
    return file.with_stem("draft-additions") if is_given else file


def text(findings: Sequence[Finding]) -> str:
    sections = (
        "\n".join([f"# {_HEADINGS[reason]}", *map(_line, group), ""])
        for reason, group in itertools.groupby(findings, lambda each: each.reason)
    )
    return "\n".join(sections)


def _line(finding: Finding) -> str:
    word = f'"{finding.word}"' if finding.word.startswith("#") else finding.word
    current = f"[[ {finding.phonemes} ]]" if finding.reason == "unknown" else finding.word
    entry = f"{word} = {finding.expected}" if finding.expected else f"# {word} = {current}"
    return f"{entry}  # now: {finding.said_as}"
