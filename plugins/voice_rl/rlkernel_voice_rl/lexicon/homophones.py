"""The common words that a voice says with given phonemes."""

import collections
import itertools
import logging
from collections.abc import Sequence, Set

import rlkernel
from rlkernel_voice_rl.voices.voice import Phonemes, Voice

COMMON = 20_000
"""How many of a language's most frequent words count as common."""

_AT_ONCE = 50
_MARKS = frozenset(" ,;:.?!")
_WORDFREQ_CODES = {"no": "nb", "bs": "sh", "hr": "sh", "sr": "sh", "tl": "fil"}
_LOG = logging.getLogger(__name__)


def find(wanted: Set[Phonemes], voice: Voice) -> dict[Phonemes, list[str]]:
    """Return the common words, most frequent first, for those of ``wanted`` that have any."""
    words, found = _common_words(voice.language) if wanted else [], collections.defaultdict(list)
    for start in range(0, len(words), _AT_ONCE):
        block = words[start : start + _AT_ONCE]
        clauses = itertools.groupby(voice.phoneme_symbols(", ".join(block)), ",".__eq__)
        said = [trimmed([*clause]) for is_comma, clause in clauses if not is_comma]
        if len(said) != len(block):  # Some word is silent, or the comma is not a pause.
            said = [spoken(word, voice) for word in block]
        for word, phonemes in zip(block, said, strict=True):
            if phonemes in wanted:
                found[phonemes].append(word)
    return found


def spoken(text: str, voice: Voice) -> Phonemes:
    """Return a text's phonemes, ``trimmed``. They are none if the phonemiser skips it."""
    try:
        return trimmed(voice.phoneme_symbols(text))
    except rlkernel.InputError:
        return ()


def trimmed(symbols: Sequence[str]) -> Phonemes:
    """Return phonemes without the spaces and marks at their ends."""
    inside = [index for index, symbol in enumerate(symbols) if symbol not in _MARKS]
    return tuple(symbols[inside[0] : inside[-1] + 1]) if inside else ()


def _common_words(language: str) -> list[str]:
    import wordfreq

    code = _WORDFREQ_CODES.get(language, language)
    if code not in wordfreq.available_languages():
        _LOG.warning(
            "There is no list of common words for the language %r, so the lexicon was not checked "
            "against them. A word that the voice said like an entry changes with it",
            language,
        )
        return []
    return [word for word in wordfreq.top_n_list(code, COMMON) if word[0].isalpha()]
