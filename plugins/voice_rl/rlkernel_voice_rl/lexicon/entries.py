"""The lines of a lexicon's file."""

import re
import unicodedata
from pathlib import Path

import attrs

import rlkernel
from rlkernel_voice_rl.lexicon import raw_phonemes

_MAX_BYTES = 10_000_000
_COMMENT = re.compile(r"\s#.*")
_QUOTED = re.compile(r'\A["“]([^"“”]+)["”]\Z')
_BETWEEN_SLASHES = re.compile(r"(?<!\S)/([^/\[\]]+)/(?!\S)")
# In a respelling these are another notation, and espeak would read out their names.
_STRAY = re.compile(r"[#/\\=|<>{}*]|(?<= );|(?<= )--")


@attrs.frozen
class Entry:
    word: str
    """The word or the phrase, as the file has it."""
    sound: str
    """What the voice is given: a respelling, phonemes in ``[[ ]]``, or some of each."""
    written: str
    """All that follows the ``=`` in the file."""
    where: str
    """The file and the line."""


def read(file: Path) -> dict[str, Entry]:
    """Read lines of ``word = respelling`` or ``word = [[ phonemes ]]``, by each word's ``key``."""
    entries: dict[str, Entry] = {}
    text = unicodedata.normalize("NFC", rlkernel.read_text(file, max_bytes=_MAX_BYTES))
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if not line or line.startswith("#"):
            continue
        where, (word, *rest) = f"{file}, line {number}", re.split(r"\s*=|\t", line, maxsplit=1)
        word, written = _QUOTED.sub(r"\1", " ".join(word.split())), "".join(rest)
        if not (word and (given := _COMMENT.sub("", written).strip())):
            raise rlkernel.InputError(
                f"{where}: write it as word = respelling, or as word = [[ phonemes ]]"
            )
        try:
            entry = Entry(word, _sound(given), " ".join(written.split()), where)
        except ValueError as error:
            raise rlkernel.InputError(f"{where}: {error}") from None
        if entries.setdefault(key(word), entry).sound != entry.sound:
            raise rlkernel.InputError(f"{where}: {word!r} has another entry above")
    return entries


def key(word: str) -> str:
    """Return the form by which a word is looked up. Only a word in capitals keeps its case."""
    return word if word.isupper() else folded(word)


def folded(word: str) -> str:
    return word.casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")


def _sound(given: str) -> str:
    if "\t" in given:
        raise ValueError("it has a third column; begin a comment with #")
    sound = _QUOTED.sub(r"\1", " ".join(given.split()))
    if "[[" not in sound:
        sound = _BETWEEN_SLASHES.sub(r"[[ \1 ]]", sound)
    letters = raw_phonemes.BLOCK.sub("", sound)
    if re.search(r"[\[\]]", letters) or raw_phonemes.ONLY_IN_IPA.search(letters):
        raise ValueError("phonemes go between [[ and ]]")
    if stray := _STRAY.search(letters):
        raise ValueError(
            f"a respelling cannot have {stray[0]!r}; spell it as it is said, or begin a comment "
            "with a space and #"
        )
    return raw_phonemes.BLOCK.sub(lambda block: raw_phonemes.from_ipa(block[1]), sound)
