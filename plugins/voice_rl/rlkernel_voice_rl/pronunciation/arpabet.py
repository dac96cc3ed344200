"""English phonemes in ARPAbet, the dictionary's notation: to and from espeak's, and compared."""

# ruff: noqa: RUF001 (the IPA has many symbols that look like letters)

import functools
import re
from typing import TypeAlias

Phones: TypeAlias = tuple[str, ...]
"""As in CMUdict, a vowel ends in its stress: 1 is primary, 2 secondary and 0 none."""

# Each phone in espeak's American and British notation, and in plain letters.
_VOWELS = {
    "AA": ("ɑː", "ɑː", "ah"),
    "AE": ("æ", "a", "a"),
    "AH": ("ʌ", "ʌ", "uh"),
    "AO": ("ɔː", "ɔː", "aw"),
    "AW": ("aʊ", "aʊ", "ow"),
    "AY": ("aɪ", "aɪ", "eye"),
    "EH": ("ɛ", "ɛ", "eh"),
    "ER": ("ɜː", "ɜː", "ur"),
    "EY": ("eɪ", "eɪ", "ay"),
    "IH": ("ɪ", "ɪ", "i"),
    "IY": ("iː", "iː", "ee"),
    "OH": ("ɑː", "ɒ", "o"),  # The vowel of British "lot", which ARPAbet lacks.
    "OW": ("oʊ", "əʊ", "oh"),
    "OY": ("ɔɪ", "ɔɪ", "oy"),
    "UH": ("ʊ", "ʊ", "uu"),
    "UW": ("uː", "uː", "oo"),
}
_CONSONANTS = {letter.upper(): (letter, letter) for letter in "bdfklmnpstvwz"} | {
    "CH": ("tʃ", "ch"),
    "DH": ("ð", "th"),
    "G": ("ɡ", "g"),
    "HH": ("h", "h"),
    "JH": ("dʒ", "j"),
    "NG": ("ŋ", "ng"),
    "R": ("ɹ", "r"),
    "SH": ("ʃ", "sh"),
    "TH": ("θ", "th"),
    "Y": ("j", "y"),
    "ZH": ("ʒ", "zh"),
}
_WEAK = {"AH0": ("ə", "ə"), "ER0": ("ɚ", "ə"), "IY0": ("i", "i")}
_FROM_ESPEAK = (
    {ipa: phone for phone, (*accents, _) in reversed(_VOWELS.items()) for ipa in accents}
    | {ipa: phone for phone, (ipa, _) in _CONSONANTS.items()}
    | {"ə": "AH", "ɐ": "AH", "ɚ": "ER", "ɜ": "ER", "ᵻ": "IH", "i": "IY", "u": "UW", "e": "EH"}
    | {"ɑ": "AA", "ɔ": "AO", "o": "AO", "ɾ": "T", "ʔ": "T", "r": "R", "x": "K", "ɬ": "L"}
    | {"n\u0329": "AH N", "\u0303": "N", "iəɹ": "IH R", "eə": "EH"}
)
_SYMBOL = re.compile(f"([ˈˌ]?)({'|'.join(sorted(_FROM_ESPEAK, key=len, reverse=True))})")
_STRESS = {"ˈ": "1", "ˌ": "2", "": "0"}
_MARKS = {digit: mark for mark, digit in _STRESS.items()}

# Pairs that accents, or two transcribers of one accent, often exchange.
_VARIANTS = """AA-AO AA-AE AA-OH AO-OH OH-AH AO-OW OW-OY IH-IY UH-UW EH-EY EH-AE ER-AH ER-UH
S-Z T-D N-NG TH-DH SH-ZH SH-CH JH-ZH T-CH D-JH S-SH IY-Y UW-W ER-R"""
_ALIKE = {frozenset(pair.split("-")) for pair in _VARIANTS.split()}
_REDUCED = {"AH0", "IH0", "ER0"}
_ELIDED = _REDUCED | {"Y", "R"}
_SLIGHT = 0.3  # Three slight differences are an accent, and four are a mistake.


def from_espeak(phonemes: str) -> Phones:
    return tuple(
        phone + _STRESS[mark] if phone in _VOWELS else phone
        for mark, symbol in _SYMBOL.findall(phonemes)
        for phone in _FROM_ESPEAK[symbol].split()
    )


def to_espeak(phones: Phones, *, british: bool) -> str:
    written = ""
    for phone, following in zip(phones, [*phones[1:], ""], strict=True):
        if _is_vowel(phone):
            written += _MARKS[phone[-1]] + (_WEAK.get(phone) or _VOWELS[phone[:2]])[british]
            written += "ɹ" * (phone[:2] == "ER" and _is_vowel(following))
        elif british and phone == "R" and not _is_vowel(following):
            written += "" if written.endswith("ː") else "ə"
        else:
            written += _CONSONANTS[phone][0]
    return written


def respell(phones: Phones) -> str:
    """Write phones in plain letters, by syllable, with the stressed one in capitals."""
    vowels = [index for index, phone in enumerate(phones) if _is_vowel(phone)]
    starts = [0, *(index - (not _is_vowel(phones[index - 1])) for index in vowels[1:])]
    syllables = []
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        part = phones[start:end]
        letters = "".join((_CONSONANTS.get(each) or _VOWELS[each[:2]])[-1] for each in part)
        letters = re.sub(r"(?<=.)eye", "y", letters)
        is_stressed = len(vowels) > 1 and any(each.endswith("1") for each in part)
        syllables.append(letters.upper() if is_stressed else letters)
    return "-".join(syllables)


def agree(first: Phones, second: Phones) -> bool:
    """Whether two pronunciations differ by no more than an accent: a weighted edit distance."""
    row = [0.0]
    for phone in second:
        row.append(row[-1] + _gap(phone))
    for one in first:
        above, row = row, [row[0] + _gap(one)]
        for index, other in enumerate(second):
            exchanged = above[index] + _exchange(one, other)
            row.append(min(exchanged, above[index + 1] + _gap(one), row[-1] + _gap(other)))
    return row[-1] < 1


def _is_vowel(phone: str) -> bool:
    return phone[-1:].isdigit()


def _gap(phone: str) -> float:
    return _SLIGHT if phone in _ELIDED else 1


@functools.cache
def _exchange(one: str, other: str) -> float:
    pair, sounds = {one, other}, frozenset(each.rstrip("012") for each in (one, other))
    if len(sounds) == 1 or pair <= _REDUCED:
        cost = 0.0
    elif sounds in _ALIKE:
        cost = _SLIGHT
    else:
        is_reduction = pair & _REDUCED and all(each[-1] in "02" for each in pair)
        cost = _SLIGHT if is_reduction else 1
    return cost + _SLIGHT * ({one[-1], other[-1]} == {"0", "1"})
