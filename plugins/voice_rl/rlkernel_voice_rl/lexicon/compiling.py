"""Turning a lexicon into rules on phonemes, which a voice's file can hold.

The file never sees a word, only the phonemes that the phonemiser guessed for it. So each rule goes
from such a guess to the phonemes that the entry asks for.
"""

import collections
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence

import attrs

import rlkernel
from rlkernel_voice_rl.lexicon import homophones
from rlkernel_voice_rl.lexicon.entries import Entry
from rlkernel_voice_rl.lexicon.lexicon import Lexicon
from rlkernel_voice_rl.voices.voice import Phonemes, Voice, with_defaults

# espeak writes a word differently by its neighbours: it moves the stress, or links it to a vowel.
_FRAMES = "{}", "{} table", "{} apple", "table {}"
_STOPS = ".", "?", "!"
_CONTRACTION = re.compile(r"[b-df-hj-np-tv-xz]+\.")  # As "st." is, and "no." is not.


@attrs.frozen
class BuiltIn:
    """A voice with a lexicon built in."""

    voice: Voice
    left_out: dict[Entry, str]
    """The entries that the voice does not hold, or not wholly, each with the reason."""

    @property
    def warning(self) -> str:
        lines = (f"\n  {each.word} ({each.where}): {why}" for each, why in self.left_out.items())
        return (
            "These entries do not work in the voice's file, or not everywhere. They need "
            f"`rlkernel voice respell`, which changes the text:{''.join(lines)}"
        )


@attrs.frozen
class _Rule:
    text: str
    """The entry's word, in some case, and perhaps in the possessive."""
    guess: Phonemes
    wanted: Phonemes


def build_in(lexicon: Lexicon, voice: Voice) -> BuiltIn:
    """Give a voice each rule that changes no common word, over any that it holds already."""
    if not lexicon.entries or voice.phoneme_rules is None:
        return BuiltIn(voice, dict.fromkeys(lexicon.entries, "this kind of voice holds no lexicon"))
    lexicon.require_speakable(voice)
    plain = with_defaults(voice.with_phoneme_rules({}))
    entries = rlkernel.track(lexicon.entries, "Building in the lexicon")
    proposed = {entry: _rules(entry, plain) for entry in entries}
    clashes = _clashes([rule for rules in proposed.values() for rule in rules], lexicon, plain)
    accepted, left_out = dict(voice.phoneme_rules), {}
    for entry, rules in proposed.items():
        if rules and rules[0] not in clashes:
            accepted |= {rule.guess: rule.wanted for rule in rules if rule not in clashes}
        if reason := next(_shortcomings(entry, rules, clashes, plain), None):
            left_out[entry] = reason
    return BuiltIn(with_defaults(voice.with_phoneme_rules(accepted)), left_out)


def _rules(entry: Entry, voice: Voice) -> list[_Rule]:
    """Return a rule for each way in which the voice says an entry. The first is for it alone."""
    word, alone = entry.word, Lexicon.of([entry])
    if not _said(word, "{}", voice) or _spans_sentences(word, voice):
        return []
    cases = [word] if word.isupper() else [word, word.lower(), word.title(), word.upper()]
    distinct: dict[Phonemes, str] = {}
    for each in cases:
        distinct.setdefault(_said(each, "{}", voice), each)
    texts = [*distinct.values()]
    if voice.language == "en" and word[-1].isalnum():
        texts += [f"{each}'s" for each in texts]
    rules: dict[Phonemes, _Rule] = {}
    for text in texts:
        words = _said(text, "{}", voice).count(" ")
        for frame in _FRAMES:
            guess = _said(text, frame, voice)
            # Where espeak has joined the text to its neighbour, a word is missing.
            is_new = guess and guess.count(" ") == words and guess not in rules
            if is_new and (wanted := _said(alone.apply(text), frame, voice)):
                rules[guess] = _Rule(text, guess, wanted)
    return [*rules.values()]


def _said(text: str, frame: str, voice: Voice) -> Phonemes:
    """Return the phonemes of a text in a frame, without the frame's words or a last stop."""
    said = homophones.spoken(frame.format(text), voice)
    if frame == "{}":
        return said
    spaces = [index for index, symbol in enumerate(said) if symbol == " "]
    if not spaces:
        return ()
    return homophones.trimmed(said[: spaces[-1]] if frame.startswith("{}") else said[spaces[0] :])


def _spans_sentences(text: str, voice: Voice) -> bool:
    said = "".join(_said(text, "{}", voice))
    return any(f"{stop} " in said for stop in _STOPS)


def _clashes(rules: Sequence[_Rule], lexicon: Lexicon, voice: Voice) -> dict[_Rule, str]:
    """Find the rules that would also change another word: a common one, or another entry."""
    common = homophones.find({rule.guess for rule in rules if rule.guess != rule.wanted}, voice)
    alike = collections.defaultdict(list)
    for rule in rules:
        alike[rule.guess].append(rule)
    clashes = {}
    for rule in rules:
        others = [each.text for each in alike[rule.guess] if each.wanted != rule.wanted]
        if rule.guess != rule.wanted:
            others += [
                w for w in common.get(rule.guess, ()) if not _covers(rule, w, lexicon, voice)
            ]
        if others:
            clashes[rule] = others[0]
    return clashes


def _covers(rule: _Rule, word: str, lexicon: Lexicon, voice: Voice) -> bool:
    """Whether the lexicon means a word to be said as the rule's text is."""
    if rule.text.lower() == f"{word}." and _CONTRACTION.fullmatch(f"{word}."):
        return True
    if voice.language == "en" and word != rule.text.lower() and _bare(word) == _bare(rule.text):
        return True  # English writes a word with its accents or without them.
    return lexicon.apply(word).casefold() == lexicon.apply(rule.text).casefold()


def _bare(word: str) -> str:
    letters = unicodedata.normalize("NFD", word.lower())
    return "".join(each for each in letters if not unicodedata.combining(each))


def _shortcomings(
    entry: Entry, rules: Sequence[_Rule], clashes: Mapping[_Rule, str], voice: Voice
) -> Iterator[str]:
    if _spans_sentences(entry.word, voice):
        yield "Piper ends a sentence inside it"
    if not rules:
        yield "Piper gives the voice no phonemes for it"
    for rule in rules:
        if rule in clashes and rule.text.startswith(entry.word):
            yield f'"{rule.text}" reaches the voice with the same phonemes as "{clashes[rule]}"'
    if entry.word.endswith(_STOPS) and _spans_sentences(f"{entry.word} Table", voice):
        yield "it is said as asked, but before a capital Piper still ends the sentence at it"
