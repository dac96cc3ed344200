"""Counting a recogniser's mistakes: in words for English, and otherwise in characters."""

import functools
import unicodedata
from collections.abc import Callable

from rapidfuzz.distance import Levenshtein


def unit(language: str) -> str:
    return "word" if language == "en" else "character"


def mistakes(said: str, heard: str, language: str) -> tuple[int, int]:
    """The edits from one text to the other, and the units said.

    The edits are capped at that number, so that one runaway transcript cannot swamp the rest.
    """
    wanted, got = _units(said, language), _units(heard, language)
    count = max(1, len(wanted))
    return min(Levenshtein.distance(wanted, got), count), count


def _units(text: str, language: str) -> list[str]:
    if language == "en":
        return _english()(text).split()
    plain = unicodedata.normalize("NFKC", text).casefold()
    return [each for each in plain if unicodedata.category(each)[0] in "LMN"]


@functools.cache
def _english() -> Callable[[str], str]:
    """Whisper's normaliser, to which "twenty" and "20" are one word."""
    from transformers.models.whisper.english_normalizer import EnglishTextNormalizer

    return EnglishTextNormalizer({})  # type: ignore[no-untyped-call]
