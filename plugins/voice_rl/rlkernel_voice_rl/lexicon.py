"""A lexicon: respellings or phonemes that take the place of words before they are spoken."""

import re
import unicodedata
from pathlib import Path
from typing import Self

import attrs

import rlkernel

_MAX_BYTES = 10_000_000
_PHONEMES = r"\[\[[^\[\]]+\]\]"
# A word with its accents and its "n't" but not its "'s", or else one sign: "C++" is three pieces.
_WORD = r"[\w\u0300-\u036f\u0900-\u0dff]+"
_PIECE = re.compile(rf"{_PHONEMES}|{_WORD}(?:['\u2019](?![sS]\b){_WORD})*|\s+|.")
# On its own after ]], that "'s" would be read as the letter.
_POSSESSIVE = re.compile(r"(\S)\s*\]\]['\u2019][sS]\b")
# Piper drops a mark that comes straight after ]], and with it the pause.
_MARK_AFTER_PHONEMES = re.compile(r"\s*\]\][\"'”\u2019)]*([,;:.?!])")


@attrs.frozen
class Lexicon:
    """Entries match whole words in any case, unless they are all capitals, as "US" is."""

    entries: dict[str, str] = attrs.Factory(dict)

    @classmethod
    def read(cls, file: Path | None) -> Self:
        """Read lines of ``word = respelling`` or ``word = [[ phonemes ]]``. A tab may be the =."""
        entries: dict[str, str] = {}
        text = rlkernel.read_text(file, max_bytes=_MAX_BYTES) if file else ""
        for number, line in enumerate(unicodedata.normalize("NFC", text).splitlines(), 1):
            if not line.strip() or line.lstrip().startswith("#"):
                continue
            where = f"{file}, line {number}"
            parts = [
                " ".join(each.split()) for each in re.split(r"\s*=|\t", line.strip(), maxsplit=1)
            ]
            if len(parts) < 2 or not all(parts):
                raise rlkernel.InputError(
                    f"{where}: write it as word = respelling, or as word = [[ phonemes ]]"
                )
            word, sound = parts
            if re.search(r"[\[\]]", re.sub(_PHONEMES, "", sound)):
                raise rlkernel.InputError(f"{where}: phonemes go between [[ and ]]")
            if entries.setdefault(_key(word), sound) != sound:
                raise rlkernel.InputError(f"{where}: {word!r} has another entry above")
        return cls(entries)

    def apply(self, text: str) -> str:
        """Replace each word that has an entry. The longest entry wins, and phonemes are kept."""
        if not self.entries:
            return text
        pieces = _PIECE.findall(unicodedata.normalize("NFC", text))
        longest, spoken, start = max(map(len, self.entries)), [], 0
        while start < len(pieces):
            for end in range(min(start + longest, len(pieces)), start, -1):
                written = re.sub(r"\s+", " ", "".join(pieces[start:end]))
                if sound := self.entries.get(_key(written)) or self.entries.get(_folded(written)):
                    break
            spoken.append(sound or pieces[start])
            start = end
        return _MARK_AFTER_PHONEMES.sub(r"\1 ]]", _POSSESSIVE.sub(_with_s, "".join(spoken)))


def _with_s(match: re.Match[str]) -> str:
    last = match[1]
    ending = (
        "\N{LATIN LETTER SMALL CAPITAL I}z" if last in "szʃʒ" else "s" if last in "ptkfθ" else "z"
    )
    return f"{last}{ending} ]]"


def _key(word: str) -> str:
    return word if word.isupper() else _folded(word)


def _folded(word: str) -> str:
    return word.casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
