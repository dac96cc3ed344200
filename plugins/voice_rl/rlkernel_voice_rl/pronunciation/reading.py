"""Checking English by the phonemes that a voice is given, with no audio."""

import functools
import re
import unicodedata
from collections.abc import Iterator, Sequence

import rlkernel
from rlkernel_voice_rl.lexicon import Lexicon, entries, raw_phonemes
from rlkernel_voice_rl.pronunciation import arpabet, dictionary, espeak, symbols
from rlkernel_voice_rl.pronunciation.arpabet import Phones
from rlkernel_voice_rl.pronunciation.finding import Finding
from rlkernel_voice_rl.voices.voice import Voice

_LETTERS = r"[^\W\d_²³¼-¾]+"
_WORD = re.compile(rf"(?<![\w'\u2019]){_LETTERS}(?:['\u2019](?![sS]\b){_LETTERS})*")
_HYPHENATED = re.compile(rf"\b{_LETTERS}(?:-{_LETTERS})+")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
# What espeak says for numbers and signs, so that a report can give it in words.
_SIGN_WORDS = """zero one two three four five six seven eight nine ten eleven twelve thirteen
fourteen fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty
ninety hundred thousand million billion and point dollar pound euros yen slash backslash dash hash
tilde asterisk roman degrees no A B C D E F G H I J K L M N O P Q R S T U V W X Y Z"""


def is_possible(voice: Voice) -> bool:
    """Whether a voice speaks English from espeak's phonemes."""
    return voice.language == "en" and bool(voice.raw_phonemes)


class Reader:
    def __init__(self, voice: Voice, lexicon: Lexicon) -> None:
        self._voice, self._lexicon = voice, lexicon
        self._is_british = "R" not in self._phones("car")

    def check(self, texts: Sequence[str]) -> list[Finding]:
        """Judge each distinct word and symbol. Those in the lexicon are taken to be right."""
        parts = dict.fromkeys(part for text in texts for part in self._parts(text))
        found: dict[str, Finding] = {}
        for written, reading in rlkernel.track(parts, "Looking up the words"):
            finding = self._word(written) if reading is None else self._symbol(written, reading)
            if finding:
                found.setdefault(entries.key(written), finding)
        return list(found.values())

    def _parts(self, text: str) -> Iterator[tuple[str, str | None]]:
        """Yield each symbol with its reading, and then each word that is no part of one."""
        text = unicodedata.normalize("NFC", text)
        spans = [(start, end) for start, end, _ in self._lexicon.matches(text)]
        spans += [block.span() for block in raw_phonemes.BLOCK.finditer(text)]
        taken = {index for span in spans for index in range(*span)}
        joined = (match for match in _HYPHENATED.finditer(text) if dictionary.look_up(match[0]))
        words = [(match, None) for match in [*joined, *_WORD.finditer(text)]]
        for match, reading in [*symbols.readings(text), *words]:
            if taken.isdisjoint(place := range(*match.span())):
                taken.update(place)
                yield match[0], reading

    def _symbol(self, written: str, reading: str) -> Finding | None:
        phonemes = self._phonemes(written)
        said = arpabet.from_espeak(phonemes)
        readings = [reading, reading.removesuffix("s")] if reading else []
        if not said or any(arpabet.agree(said, self._phones(each)) for each in readings):
            return None
        return Finding(written, "symbol", phonemes, reading, self._in_words(phonemes))

    def _word(self, written: str) -> Finding | None:
        word = written.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
        if all(map(self._is_right, _CAMEL_CASE.split(word))) or self._is_right(word):
            return None
        if not (phonemes := self._phonemes(word)):
            return None
        said_as = " ".join(arpabet.respell(arpabet.from_espeak(each)) for each in phonemes.split())
        if not (known := dictionary.look_up(word)):
            return Finding(written, "unknown", phonemes, said_as=said_as)
        expected = arpabet.to_espeak(known[0], british=self._is_british)
        return Finding(written, "dictionary", phonemes, f"[[ {expected} ]]", said_as)

    def _is_right(self, word: str) -> bool:
        if len(word) == 1:
            return True
        # Where espeak's own list and the dictionary differ, as on "Sinead", the list is the better.
        if len(word) > 3 and espeak.is_listed(word):  # It lists "st" and "iv" too.
            return True
        own = self._phones(word)
        if re.fullmatch(r"[A-Z]+s?|[^aeiouy]+", word) and self._is_spelt_out(word, own):
            return True
        # The dictionary is American. Where espeak's accents differ, as in "tomato", it knows both.
        said = {own, arpabet.from_espeak(espeak.in_american_accent(word))}
        known = dictionary.look_up(word) or dictionary.derive(word)
        return any(arpabet.agree(one, other) for other in known for one in said)

    def _is_spelt_out(self, word: str, said: Phones) -> bool:
        stem = re.sub("(?<=[A-Z])s$", "", word)
        letters = [phone for letter in stem.upper() for phone in self._phones(f"{letter}.")]
        return arpabet.agree(_unstressed(letters), _unstressed(said[: len(letters)]))

    def _in_words(self, phonemes: str) -> str:
        """Give phonemes as the names of numbers, signs and letters, or else respell them."""
        names, words = self._sign_names, []
        known = "|".join(sorted(names, key=len, reverse=True))
        for phones in map(arpabet.from_espeak, phonemes.split()):
            if re.fullmatch(f"(?:{known})+", key := _key(phones)):
                words += [names[each] for each in re.findall(f"({known})(?=(?:{known})*$)", key)]
            else:
                words.append(arpabet.respell(phones))
        return " ".join(words)

    @functools.cached_property
    def _sign_names(self) -> dict[str, str]:
        names = {_key(self._phones(f"{word}.")): word for word in _SIGN_WORDS.split()}
        return names | {_key(("AH0", "N")): "and"}

    def _phonemes(self, text: str) -> str:
        """Phonemise after a long word: espeak spells "FAQ" only in a mostly lower-case clause."""
        said = "".join(self._voice.phoneme_symbols(f"notwithstanding {text}"))
        return said.partition(" ")[2].strip(" .")

    def _phones(self, text: str) -> Phones:
        return arpabet.from_espeak(self._phonemes(text))


def _unstressed(phones: Sequence[str]) -> Phones:
    return tuple(re.sub(r"\d", "2", phone) for phone in phones)


def _key(phones: Phones) -> str:
    return "".join(f"<{phone}>" for phone in _unstressed(phones))
