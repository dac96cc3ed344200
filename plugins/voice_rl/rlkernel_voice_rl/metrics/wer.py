"""The word error rate (WER) for English, and the character error rate for other languages."""

import functools
import unicodedata
from collections.abc import Callable

from rapidfuzz.distance import Levenshtein


def unit(language: str) -> str:
    return "word" if language == "en" else "character"


def count_errors(expected: str, transcript: str, language: str) -> tuple[int, int]:
    """Return the edit distance between two texts, and the length of the expected one.

    The edits are capped at that number, so that one runaway transcript cannot swamp the rest.
    """
    wanted, got = _units(expected, language), _units(transcript, language)
    count = max(1, len(wanted))
    return min(Levenshtein.distance(wanted, got), count), count


def _units(text: str, language: str) -> list[str]:
    if language == "en":
        # The spelling table has a stray tag after "archeology".
        return _english()(text).replace("</span>", "").split()
    plain = unicodedata.normalize("NFKC", text).casefold()
    return [each for each in plain if unicodedata.category(each)[0] in "LMN"]


@functools.cache
def _english() -> Callable[[str], str]:
    """Whisper's normaliser, to which "twenty" is "20" and "harbour" is "harbor".

    The one in transformers lacks the spelling table, which CTC models do not bring.
    """
    from whisper_normalizer.english import EnglishTextNormalizer  # type: ignore[import-untyped]

    return EnglishTextNormalizer()  # type: ignore[no-any-return]
