"""Replacing the words of a text by a lexicon's entries."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Self

import attrs

import rlkernel
from rlkernel_voice_rl.lexicon import abbreviations, entries, raw_phonemes
from rlkernel_voice_rl.lexicon.entries import Entry
from rlkernel_voice_rl.voices.voice import Voice

_WORD = r"[\w\u0300-\u036f\u0900-\u0dff]+"
_PIECE = re.compile(
    rf"""{raw_phonemes.BLOCK.pattern}
    | \d+(?!\d|(?i:st|nd|rd|th|s)\b)           # A number without its unit, but "3rd" is one word.
    | {_WORD}(?:['\u2019](?![sS]\b){_WORD})*   # A word with its accents and "n't", but not "'s".
    | \s+
    | .                                        # One sign: "C++" is three pieces.
    """,
    re.VERBOSE,
)
_STOPS = ".?!"


@attrs.frozen
class Lexicon:
    """Entries match whole words in any case, unless they are all capitals, as "US" is."""

    _entries: dict[str, Entry] = attrs.Factory(dict)

    @classmethod
    def read(cls, file: Path | None) -> Self:
        return cls(entries.read(file) if file else {})

    @classmethod
    def of(cls, chosen: Iterable[Entry]) -> Self:
        return cls({entries.key(each.word): each for each in chosen})

    @property
    def entries(self) -> Collection[Entry]:
        return self._entries.values()

    def digest(self) -> str:
        return rlkernel.digest([str({key: each.written for key, each in self._entries.items()})])

    def require_speakable(self, voice: Voice) -> None:
        """Refuse an entry with a phoneme that the voice would skip."""
        if voice.raw_phonemes is None:
            return
        for entry in self._entries.values():
            for symbol in "".join(map(str.strip, raw_phonemes.BLOCK.findall(entry.sound))):
                if not voice.raw_phonemes:
                    raise rlkernel.InputError(
                        f"{entry.where}: this voice does not read [[ phonemes ]]; respell the word"
                    )
                if symbol not in voice.raw_phonemes:
                    raise rlkernel.InputError(
                        f"{entry.where}: the voice has no phoneme {symbol!r} (U+{ord(symbol):04X})"
                    )

    def apply(self, text: str) -> str:
        """Replace each word that has an entry. The longest entry wins, and phonemes are kept."""
        return raw_phonemes.fit_into_text(self._replaced(text) if self._entries else text)

    def matches(self, text: str) -> Iterator[tuple[int, int, Entry]]:
        """Yield the start, end and entry of each part of a text in NFC that ``apply`` replaces."""
        edges = [0, *(piece.end() for piece in _PIECE.finditer(text))]
        longest, first = max(map(len, self._entries), default=1), 0
        while first < len(edges) - 1:
            for last in range(min(first + longest, len(edges) - 1), first, -1):
                if entry := self._find(text[edges[first] : edges[last]]):
                    yield edges[first], edges[last], entry
                    break
            first = last

    def _replaced(self, text: str) -> str:
        text, spoken, done = unicodedata.normalize("NFC", text), "", 0
        for start, end, entry in self.matches(text):
            spoken += text[done:start] + _placed(entry.sound, text, start, end)
            done = end
        return spoken + text[done:]

    def _find(self, written: str) -> Entry | None:
        phrase = re.sub(r"\s+", " ", written)
        return self._entries.get(entries.key(phrase)) or self._entries.get(entries.folded(phrase))


def _placed(sound: str, text: str, start: int, end: int) -> str:
    """Return what takes the place of ``text[start:end]``: a word apart, with any stop it had."""
    written = text[start:end]
    has_stop = written[-1] in _STOPS and sound.rstrip(" ]")[-1] not in _STOPS
    if has_stop and abbreviations.ends_sentence(written, sound, text, end):
        sound += written[-1]
    before, after = text[start - 1 : start].isalnum(), text[end : end + 1].isalnum()
    return " " * before + sound + " " * after
