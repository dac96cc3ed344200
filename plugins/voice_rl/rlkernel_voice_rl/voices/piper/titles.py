"""The full stops after titles and initials, at which Piper ends a sentence although none ends.

A voice is given only phonemes, so "Dr." is "doctor." and "T." is "tea." to it. Such a word is taken
for a title or an initial, except in the phrases that commonly end a sentence with it.
"""

import functools
import itertools
import string
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import onnx

from rlkernel_voice_rl import onnx_graphs
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import alignment
from rlkernel_voice_rl.voices.piper.patterns import Patterns
from rlkernel_voice_rl.voices.piper.phonemes import Phonemiser

_TITLES = "Dr Prof"
_ENGLISH_TITLES = "Mr Mrs Ms Messrs St Mt Rev Capt Sgt Lt Gen Sen Gov vs"
_ACRONYMS = "AD AI AM BC CD EU GP ID OK PC PM TV UK US"
_OWNERS = "a the my your his her our their"
_ENGLISH_ENDINGS = {  # Words that sound like a title or a letter, and what they often follow.
    "doctor": _OWNERS,
    "be": "to it not will would can could shall should may might must",
    "see": "to I you not us me will can could",
    "sea": "the at of open",
    "tea": f"{_OWNERS} of for some had have made make more",
    "eye": f"{_OWNERS} an one",
    "why": "know knew wonder wondered is me",
    "queue": _OWNERS,
    "are": "we you they",
    "I": "am do did was have can",
}
_PAD, _START = "_", "^"
_CACHED_SENTENCES = 512

# Read backwards, the longest string that begins at a full stop is the longest that ends there.
_REVERSE = """
reverse (ids) => (reversed) {
    flat = Reshape (ids, last)
    reversed = Slice (flat, last, before_first, first, last)
}
"""
_LOOK_UP = """
look_up (ids, found) => (is_title) {
    forwards = Slice (found, last, before_first, first, last)
    flat_is_title = Gather (table, forwards)
    shape = Shape (ids)
    is_title = Reshape (flat_is_title, shape)
}
"""
_SLICING = {"last": [-1], "before_first": [np.iinfo(np.int64).min], "first": [0]}


class Titles:
    def __init__(self, phonemiser: Phonemiser, ids: Mapping[str, Sequence[int]], language: str):
        self._phonemiser, self._ids, self._is_english = phonemiser, ids, language == "en"
        self._cached = functools.lru_cache(_CACHED_SENTENCES)(self._find)

    def find(self, ids: Array) -> Array:
        """Return 1 at the full stop of each title or initial and 0 elsewhere, ``(tokens,)``."""
        return self._cached(tuple(ids.tolist()))

    def add_to(self, graph: onnx.GraphProto, ids: str, prefix: str) -> str:
        """Add nodes that ``find`` in the tensor ``ids``, and return their output's name."""
        patterns, table = self._endings
        onnx_graphs.add_nodes(graph, _REVERSE, prefix, {"ids": ids}, _SLICING | {"table": table})
        found = patterns.add_to(graph, f"{prefix}.reversed", f"{prefix}.patterns")
        onnx_graphs.add_nodes(graph, _LOOK_UP, prefix, {"ids": ids, "found": found}, {})
        return f"{prefix}.is_title"

    def _find(self, ids: tuple[int, ...]) -> Array:
        patterns, table = self._endings
        return np.asarray(table[patterns.find(np.array(ids[::-1]))][::-1])

    @functools.cached_property
    def _endings(self) -> tuple[Patterns, Array]:
        """Each ending's ids in reverse, and whether it is a title. The last entry is for none."""
        if not self._phonemiser.raw_phonemes:  # Only espeak-ng ends a sentence at a title.
            return Patterns([]), np.zeros(1, np.float32)
        letters = string.ascii_uppercase
        pairs = (a + b for a, b in itertools.product(letters, repeat=2))
        titles = [*_TITLES.split(), *letters]
        titles += [".".join(pair) for pair in pairs if pair not in _ACRONYMS.split()]
        phrases: list[str] = []
        if self._is_english:
            titles += _ENGLISH_TITLES.split()
            for word, before in _ENGLISH_ENDINGS.items():
                phrases += [f"So {each} {word}" for each in before.split()]
        # "So" stands for the rest of a sentence, which changes how the phrase is stressed.
        others = (each[each.index(" ") + 1 :] for each in self._spoken(phrases) if " " in each)
        kinds = dict.fromkeys(self._backwards(self._spoken(titles)), 1)
        kinds |= dict.fromkeys(self._backwards(others), 0)
        return Patterns([*kinds]), np.array([*kinds.values(), 0], np.float32)

    def _spoken(self, texts: Sequence[str]) -> Iterator[list[str]]:
        """Yield each text's phonemes up to its full stop. One call for all is far quicker."""
        symbols = self._phonemiser.symbols(f"{'. '.join(texts)}.") if texts else []
        stops = [index for _, index in alignment.marks(symbols)]
        for previous, stop in itertools.pairwise([-2, *stops]):
            yield symbols[previous + 2 : stop + 1]

    def _backwards(self, endings: Iterable[list[str]]) -> Iterator[tuple[int, ...]]:
        """Yield the padded ids of each ending, after a space and at the start of a sentence."""
        for ending, boundary in itertools.product(endings, (" ", _START)):
            padded = [each for symbol in (boundary, *ending) for each in (symbol, _PAD)][:-1]
            if len(ending) > 1 and all(self._ids.get(symbol) for symbol in padded):
                yield tuple(number for symbol in padded for number in self._ids[symbol])[::-1]
