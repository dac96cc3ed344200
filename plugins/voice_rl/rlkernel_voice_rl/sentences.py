"""Sentences to speak, from a text file."""

from pathlib import Path

import rlkernel

SAMPLE = Path(__file__).parent / "samples" / "sentences.txt"
PUNCTUATED_SAMPLE = SAMPLE.with_name("punctuated.txt")
MAX_CHARACTERS = 400
MAX_BYTES = 100_000_000


def read(file: Path) -> list[str]:
    """The distinct lines of a file that have a letter or a digit in them."""
    text = rlkernel.read_text(file, max_bytes=MAX_BYTES)
    if "\0" in text:
        raise rlkernel.InputError(f"{file} is not UTF-8 text; save it as that")
    lines = [" ".join(line.split()) for line in text.splitlines()]
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_CHARACTERS:
            raise rlkernel.InputError(
                f"{file}, line {number}: {len(line):,} characters, where {MAX_CHARACTERS} are "
                "allowed; put one sentence on each line"
            )
    if sentences := [line for line in dict.fromkeys(lines) if any(map(str.isalnum, line))]:
        return sentences
    raise rlkernel.InputError(f"{file} holds no sentence; put one on each line")
