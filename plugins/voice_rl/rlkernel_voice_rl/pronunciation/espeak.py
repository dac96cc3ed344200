"""What espeak knows of English, apart from any voice. It comes with Piper, which is an extra."""

import functools
import re
from collections.abc import Iterator
from typing import Any

_HEADER_BYTES = 8
_NO_PHONEMES, _PACKED, _LENGTH = 0x80, 0x40, 0x3F  # The bits of an entry's second byte.


def in_american_accent(text: str) -> str:
    return " ".join(map("".join, _phonemiser().phonemize("en-us", text)))


def is_listed(word: str) -> bool:
    """Whether espeak has phonemes that a person wrote for a word, and so does not guess."""
    return re.sub("[^a-z]", "?", word.lower()) in _listed_words()


@functools.cache
def _phonemiser() -> Any:
    from piper.phonemize_espeak import EspeakPhonemizer

    return EspeakPhonemizer()


@functools.cache
def _listed_words() -> frozenset[str]:
    from piper.phonemize_espeak import ESPEAK_DATA_DIR

    return frozenset(_words((ESPEAK_DATA_DIR / "en_dict").read_bytes()))


def _words(compiled: bytes) -> Iterator[str]:
    """Read a compiled dictionary's hash chains, which end where its spelling rules begin.

    An entry starts with its size, and a chain ends with a zero. A word of letters is packed into
    six bits each: 1 to 26 are a to z, and the rest, which are yielded as "?", have accents.
    """
    place, rules = _HEADER_BYTES, int.from_bytes(compiled[4:_HEADER_BYTES], "little")
    while place < rules:
        entry = compiled[place : place + compiled[place]]
        place += len(entry) or 1
        if entry and entry[1] & (_NO_PHONEMES | _PACKED) == _PACKED:
            bits = "".join(f"{byte:08b}" for byte in entry[2 : 2 + (entry[1] & _LENGTH)])
            codes = (int(code, 2) for code in re.findall(".{6}", bits))
            yield "".join(chr(ord("a") + code - 1) if code <= 26 else "?" for code in codes if code)
