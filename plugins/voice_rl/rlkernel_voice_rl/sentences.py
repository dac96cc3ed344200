"""Sentences to speak, from a text file."""

import functools
import re
import unicodedata
from pathlib import Path

import rlkernel

SAMPLE = Path(__file__).parent / "samples" / "sentences.txt"
PROSE_SAMPLE = SAMPLE.with_name("prose.txt")
PUNCTUATED_SAMPLE = SAMPLE.with_name("punctuated.txt")
MAX_CHARACTERS = 400
MAX_BYTES = 100_000_000
_BETWEEN_WORDS = re.compile(r"[\s\u2012-\u2015…]|--|\.\.|[,;](?!\d)")
_SPOKEN_MARKS = "&%@#/*"  # Unicode calls these punctuation, but each is read out.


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


def group(sentence: str) -> str:
    """Name a sentence's group: all that differ from it only in case, spacing or punctuation."""
    letters = _letters(sentence)
    # A split is drawn by these names, and the published figures are of the samples as written.
    return _samples().get(letters, letters)


def count_words(text: str) -> int:
    """Count the words that are spoken. "well-known" is one, and a dash or a quote is none."""
    return sum(any(map(_is_spoken, piece)) for piece in _BETWEEN_WORDS.split(text))


@functools.cache
def _samples() -> dict[str, str]:
    files = SAMPLE, PROSE_SAMPLE, PUNCTUATED_SAMPLE
    return {_letters(each): each for file in files for each in read(file)}


def _letters(sentence: str) -> str:
    plain = unicodedata.normalize("NFKC", sentence).casefold()
    return "".join(each for each in plain if unicodedata.category(each)[0] in "LMN")


def _is_spoken(character: str) -> bool:
    return unicodedata.category(character)[0] in "LMNS" or character in _SPOKEN_MARKS
