"""Phonemes within a text, between ``[[`` and ``]]``, which Piper gives to the voice unchanged."""

# ruff: noqa: RUF001 (the IPA has many symbols that look like letters)

import re
import unicodedata

BLOCK = re.compile(r"\[\[([^\[\]]+)\]\]")
ONLY_IN_IPA = re.compile("[ˈˌːɐɑɒɚɜɝɡɪɹɾʃʊʌʒʤʧ]")
"""Symbols of the IPA that are not also ordinary letters."""

_VOWEL = "[aeiouyæøœɐɑɒɔɘəɚɛɜɞɤɨɪɯɵɶʉʊʌʏᵻ]"
# What a keyboard or a dictionary has, and what espeak writes for it. A voice has ids for many of
# the former, but was never trained on them.
_ESPEAK_SPELLINGS = {
    "g": "ɡ",
    "ʧ": "tʃ",
    "ʤ": "dʒ",
    "ɝː?": "ɜː",
    "['\u2019\u2018]": "ˈ",
    r",(?=\w)": "ˌ",
    rf"(?<={_VOWEL}):": "ː",
    r"\.(?=\w)|[·\u035c\u0361]": "",  # Syllable breaks, and tie bars.
    # A stress mark goes before the syllable's vowel, or before a consonant that stands for one.
    rf"([ˈˌ])((?:(?!{_VOWEL}|.\u0329)\w)+)(?={_VOWEL}|.\u0329)": r"\2\1",
}
_NOT_IPA = re.compile(r"[A-Z@/\\(){}|&*]")

_POSSESSIVE = re.compile(r"(\S)\s*\]\]['\u2019][sS]\b")
_CLOSERS = "\"'”\u2019»)"
# As espeak has it, a mark is a pause only before a space, and an ellipsis is none.
_PAUSE = re.compile(
    rf"\s*\]\][\s{_CLOSERS}]*(?!\.\.)(?P<mark>[,;:.?!—\u2013،؛؟])[,;:.?!]*"
    rf"[{_CLOSERS}]*(?!\S)"
)
_SPOKEN_AS = str.maketrans("—\u2013،؛؟", ";;,;?")
_JOINED = re.compile(r"(?<=[^\s-])(?=\[\[)|(?<=\]\])(?=[^\s-])")
_ENDS_SENTENCE = re.compile(r"([.?!]\s*\]\])\s+(?=\S)")
_BEGINS_SENTENCE = re.compile(rf"([.?!](?:[{_CLOSERS}]*|\s*\]\])\s+)(?=\[\[)")


def from_ipa(ipa: str) -> str:
    """Return a block of phonemes in espeak's notation, from the IPA as people type or copy it."""
    phonemes = unicodedata.normalize("NFD", ipa.strip(" /"))
    if not phonemes:
        raise ValueError("there are no phonemes between [[ and ]]")
    if found := _NOT_IPA.search(phonemes):
        raise ValueError(f"{found[0]!r} is not an IPA phoneme")
    for typed, meant in _ESPEAK_SPELLINGS.items():
        phonemes = re.sub(typed, meant, phonemes)
    return f"[[ {phonemes} ]]"


def fit_into_text(text: str) -> str:
    """Keep the possessives, pauses and word breaks beside each block, which Piper would lose.

    Piper phonemises the text between blocks piece by piece. At the start of a piece, espeak drops
    a punctuation mark or reads out its name, and reads "'s" as the letter. Piper also
    joins a block to the sentences on both sides, and a voice may run through a stop within an
    utterance. A blank line after the block prevents that, as does a silent quote before it.
    """
    text = _POSSESSIVE.sub(_with_s, text)
    text = _PAUSE.sub(lambda found: f"{found['mark'].translate(_SPOKEN_AS)} ]]", text)
    text = _ENDS_SENTENCE.sub(r"\1\n\n", _JOINED.sub(" ", text))
    return _BEGINS_SENTENCE.sub(r'\1"', text)


def _with_s(match: re.Match[str]) -> str:
    last = match[1]
    ending = "ɪz" if last in "szʃʒ" else "s" if last in "ptkfθ" else "z"
    return f"{last}{ending} ]]"
