"""The word error rate (WER) for English, and the character error rate for other languages."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Callable

from rapidfuzz.distance import Levenshtein

UNSPACED = {"ja", "km", "lo", "my", "th", "zh"}
"""The languages that are written without spaces between words."""
_SERBIAN_IN_LATIN = str.maketrans(
    "абвгдђежзијклмнопрстћуфхцчш", "abvgdđežzijklmnoprstćufhcčš"
) | str.maketrans({"љ": "lj", "њ": "nj", "џ": "dž"})


def unit(language: str) -> str:
    return "word" if language == "en" else "character"


def count_errors(expected: str, transcript: str, language: str) -> tuple[int, int]:
    """Return the edit distance between two texts, and the length of the expected one.

    The edits are capped at that number, so that one runaway transcript cannot swamp the rest.
    """
    wanted, got = _units(expected, language), _units(transcript, language)
    count = max(1, len(wanted))
    return min(Levenshtein.distance(wanted, got), count), count


def align(expected: str, transcript: str, language: str) -> list[tuple[str, str | None]]:
    """Pair each expected word with what was written in its place, or ``None`` if it was right."""
    wanted, got = words(expected, language), words(transcript, language)
    aligned: list[tuple[str, str | None]] = []
    for _, run in itertools.groupby(Levenshtein.opcodes(wanted, got), lambda op: op.tag == "equal"):
        edits = list(run)
        said = wanted[edits[0].src_start : edits[-1].src_end]
        heard = got[edits[0].dest_start : edits[-1].dest_end]
        is_right = "".join(said) == "".join(heard)  # "car park" is "carpark".
        aligned += [(word, None if is_right else " ".join(heard)) for word in said]
    return aligned


def words(text: str, language: str) -> list[str]:
    """Split a text into normalised words; in a script without spaces, into characters."""
    if language == "en":
        # The spelling table has a stray tag after "archeology".
        return _english()(text).replace("</span>", "").split()
    plain = unicodedata.normalize("NFKC", text).casefold()
    if language == "zh":  # An ASR model writes these two languages in either of their scripts.
        plain = _simplified_chinese()(plain)
    elif language == "sr":
        plain = plain.translate(_SERBIAN_IN_LATIN)
    spaced = "".join(each if unicodedata.category(each)[0] in "LMN" else " " for each in plain)
    return re.findall(r"\S" if language in UNSPACED else r"\S+", spaced)


def _units(text: str, language: str) -> list[str]:
    found = words(text, language)
    return found if language == "en" else list("".join(found))


@functools.cache
def _simplified_chinese() -> Callable[[str], str]:
    import opencc

    return opencc.OpenCC("t2s").convert


@functools.cache
def _english() -> Callable[[str], str]:
    """Whisper's normaliser, to which "twenty" is "20" and "harbour" is "harbor".

    The one in transformers lacks the spelling table, which CTC models do not bring.
    """
    from whisper_normalizer.english import EnglishTextNormalizer  # type: ignore[import-untyped]

    return EnglishTextNormalizer()  # type: ignore[no-any-return]
