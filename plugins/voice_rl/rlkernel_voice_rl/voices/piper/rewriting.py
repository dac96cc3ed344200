"""Nodes in front of a voice's encoder, which replace whole words of phonemes by others.

``Rewriting.apply`` does this in Python, and ``add_to`` writes the same into the graph.
"""

import functools
import json
import unicodedata
from collections.abc import Mapping, Sequence

import attrs
import numpy as np
import onnx
from numpy.typing import ArrayLike

from rlkernel_voice_rl import onnx_graphs
from rlkernel_voice_rl.voices.piper.patterns import Patterns
from rlkernel_voice_rl.voices.voice import PhonemeRules

_PREFIX = "lexicon"
_REWRITTEN = {"input": f"{_PREFIX}.new_ids", "input_lengths": f"{_PREFIX}.new_lengths"}

# A phoneme's code is its id, and whether a word may begin and end at it. So a string of codes
# matches whole words alone.
_ENCODE = """
encode (input) => (codes, own_rows) {
    ids = Reshape (input, any_length)
    is_pad = Equal (ids, pad)
    is_phoneme = Not (is_pad)
    phonemes = Compress <axis = 0> (ids, is_phoneme)
    breaks = Gather (break_table, phonemes)
    framed = Concat <axis = 0> (one, breaks, one)
    break_before = Slice (framed, zero, minus_two)
    break_after = Slice (framed, two, the_end)
    doubled = Add (break_before, break_before)
    spread = Mul (phonemes, four)
    flags = Add (doubled, break_after)
    codes = Add (spread, flags)

    rest = Slice (ids, one, the_end)
    next_ids = Concat <axis = 0> (rest, nothing)
    following = Compress <axis = 0> (next_ids, is_phoneme)
    is_padded = Equal (following, pad)
    pads = Where (is_padded, pad, nothing)
    phoneme_column = Unsqueeze (phonemes, one)
    pad_column = Unsqueeze (pads, one)
    own_rows = Concat <axis = 1> (phoneme_column, pad_column)
}
"""
# Each phoneme gives a row of ids, filled out with -1: its own unless a match covers it, and the
# replacement if a match begins at it. A match that begins inside another is dropped. The tables'
# last rows are empty, and are those that -1 finds.
_REPLACE = """
replace (found, own_rows) => (new_ids, new_lengths) {
    count = Size (found)
    places = Range (first, count, step)
    column = Unsqueeze (places, one)
    all_lengths = Gather (lengths, found)
    all_ends = Add (places, all_lengths)
    later = Greater (column, places)
    unfinished = Less (column, all_ends)
    inside = And (later, unfinished)
    inside_counts = Cast <to = 6> (inside)
    overlaps = ReduceMax <axes = [1], keepdims = 0> (inside_counts)
    is_dropped = Cast <to = 9> (overlaps)
    kept = Where (is_dropped, nothing, found)

    kept_lengths = Gather (lengths, kept)
    ends = Add (places, kept_lengths)
    begun = GreaterOrEqual (column, places)
    before_end = Less (column, ends)
    covering = And (begun, before_end)
    cover_counts = Cast <to = 6> (covering)
    covers = ReduceMax <axes = [1]> (cover_counts)
    is_covered = Cast <to = 9> (covers)

    old_rows = Where (is_covered, nothing, own_rows)
    narrow_rows = Gather (replacements, kept)
    new_rows = Cast <to = 7> (narrow_rows)
    rows = Concat <axis = 1> (old_rows, new_rows)
    cells = Reshape (rows, any_length)
    is_id = Greater (cells, nothing)
    sentence = Compress <axis = 0> (cells, is_id)
    new_ids = Unsqueeze (sentence, zero)
    new_lengths = Shape (sentence)
}
"""
_NUMBERS: dict[str, ArrayLike] = {
    "first": 0,
    "step": 1,
    "nothing": [-1],
    "any_length": [-1],
    "minus_two": [-2],
    "zero": [0],
    "one": [1],
    "two": [2],
    "four": [4],
    "the_end": [2**31],
}


@attrs.frozen
class Rewriting:
    """The longest rule wins, and one that would begin inside another's words does not apply."""

    rules: PhonemeRules = attrs.Factory(dict)

    @classmethod
    def detach(cls, model: onnx.ModelProto) -> "Rewriting":
        """Take out of a model what ``add_to`` put in, and return it."""
        notes = [each for each in model.metadata_props if each.key == _PREFIX]
        if not (notes and any(_is_ours(each.name) for each in model.graph.initializer)):
            return cls()
        onnx_graphs.rewire(model.graph, {new: old for old, new in _REWRITTEN.items()})
        for node in [each for each in model.graph.node if _is_ours(each.output[0])]:
            model.graph.node.remove(node)
        for constant in [each for each in model.graph.initializer if _is_ours(each.name)]:
            model.graph.initializer.remove(constant)
        model.metadata_props.remove(notes[0])
        return cls({tuple(old): tuple(new) for old, new in json.loads(notes[0].value)})

    def apply(self, phonemes: Sequence[str]) -> list[str]:
        edges = [_is_break(each) for each in (" ", *phonemes, " ")]
        spoken: list[str] = []
        matched_to = replaced_to = 0
        for start, phoneme in enumerate(phonemes):
            ends = range(min(start + self._longest, len(phonemes)), start, -1)
            words = (tuple(phonemes[start:end]) for end in ends if edges[start] and edges[end + 1])
            match = next((word for word in words if word in self.rules), ())
            if match and start >= matched_to:
                spoken += self.rules[match]
                replaced_to = start + len(match)
            elif start >= replaced_to:
                spoken.append(phoneme)
            matched_to = max(matched_to, start + len(match))
        return spoken

    def add_to(self, model: onnx.ModelProto, ids: Mapping[str, Sequence[int]]) -> None:
        """Build the rules into a model whose JSON gives these ``ids`` to its phonemes."""
        if not self.rules:
            return
        graph, pad = model.graph, ids["_"]
        breaks = [number for symbol in filter(_is_break, ids) for number in ids[symbol]]
        rows = 1 + max(number for each in ids.values() for number in each)
        break_table = np.isin(np.arange(rows), breaks).astype(np.int64)

        def codes(word: Sequence[str]) -> tuple[int, ...]:
            numbers = np.concatenate([ids[symbol] for symbol in word])
            framed = np.pad(break_table[numbers], 1, constant_values=1)
            return tuple((4 * numbers + 2 * framed[:-2] + framed[2:]).tolist())

        old = [*map(codes, self.rules)]
        new = [[n for symbol in each for n in (*ids[symbol], *pad)] for each in self.rules.values()]
        replacements = np.full((len(new) + 1, max(map(len, new))), -1, np.int32)
        for row, numbers in zip(replacements, new, strict=False):
            row[: len(numbers)] = numbers

        onnx_graphs.rewire(graph, _REWRITTEN)
        constants: dict[str, ArrayLike] = {**_NUMBERS, "pad": pad[:1], "break_table": break_table}
        onnx_graphs.add_nodes(graph, _ENCODE, _PREFIX, {"input": "input"}, constants)
        found = Patterns(old).add_to(graph, f"{_PREFIX}.codes", f"{_PREFIX}.patterns")
        constants = {"lengths": [*map(len, old), 0], "replacements": replacements}
        onnx_graphs.add_nodes(graph, _REPLACE, _PREFIX, {"found": found}, constants)
        # The rest keep their order, and with it the order in which they draw their noise.
        graph.node.sort(key=lambda node: not _is_ours(node.output[0]))
        note = json.dumps([*self.rules.items()], ensure_ascii=False, separators=(",", ":"))
        model.metadata_props.add(key=_PREFIX, value=note)

    @functools.cached_property
    def _longest(self) -> int:
        return max(map(len, self.rules), default=0)


def _is_break(symbol: str) -> bool:
    """Whether a symbol parts words: a space, a punctuation mark, the start or the end."""
    return symbol in ("^", "$") or unicodedata.category(symbol[0])[0] in "PZ"


def _is_ours(tensor: str) -> bool:
    return tensor.startswith(f"{_PREFIX}.")
