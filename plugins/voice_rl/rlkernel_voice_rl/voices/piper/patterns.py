"""Finding strings of phoneme ids in a sentence, inside an ONNX graph."""

from collections.abc import Sequence

import attrs
import numpy as np
import onnx

from rlkernel_voice_rl import onnx_graphs
from rlkernel_voice_rl.arrays import Array

# A window x is a string p if the sum of (x - p)² over p's length is 0. Expanded, that sum is one
# product of integer matrices, [x², x] by [1, -2p], plus the sum of p². It is taken only where an id
# begins some string. The last string is empty, so ArgMin gives that one where no other is found.
_NODES = """
patterns (ids) => (found) {
    flat = Reshape (ids, any_length)
    column = Unsqueeze (flat, second_axis)
    equal = Equal (column, first_ids)
    counted = Cast <to = 7> (equal)
    begins = ReduceSum <keepdims = 0> (counted, second_axis)
    nonzero = NonZero (begins)
    starts = Transpose (nonzero)

    extended = Concat <axis = 0> (flat, past_the_end)
    narrow = Cast <to = 6> (extended)
    places = Add (starts, offsets)
    windows = Gather (narrow, places)
    squares = Mul (windows, windows)
    terms = Concat <axis = 1> (squares, windows)
    products = MatMul (terms, factors)
    distances = Add (products, sums_of_squares)
    nearest = ArgMin <axis = 1, keepdims = 0> (distances)
    numbers = Gather (order, nearest)

    size = Shape (flat)
    nothing = Expand (none, size)
    found = ScatterND (nothing, starts, numbers)
}
"""


@attrs.frozen
class Patterns:
    """Strings of ids. At each position of a sentence, the longest that begins there is found."""

    strings: Sequence[tuple[int, ...]]

    def find(self, ids: Array) -> Array:
        """Return the number of the string at each position, or -1, ``(tokens,)``."""
        found, sentence = np.full(len(ids), -1), tuple(ids.tolist())
        numbers = {string: number for number, string in enumerate(self.strings)}
        for length in sorted({*map(len, numbers)}):
            for start in range(len(ids) - length + 1):
                found[start] = numbers.get(sentence[start : start + length], found[start])
        return found

    def add_to(self, graph: onnx.GraphProto, ids: str, prefix: str) -> str:
        """Add nodes that ``find`` in the int64 tensor ``ids``, and return their output's name."""
        order = sorted(range(len(self.strings)), key=lambda n: (-len(self.strings[n]), -n))
        width = max(map(len, self.strings), default=1)
        table = np.full((width, len(order) + 1), -1, np.int32)
        for column, string in enumerate(self.strings[number] for number in order):
            table[: len(string), column] = string
        used = (table >= 0).astype(np.int32)
        constants = {
            "any_length": [-1],
            "second_axis": [1],
            "first_ids": np.unique(table[0]).astype(np.int64),
            "past_the_end": np.full(width, -1),
            "offsets": np.arange(width),
            "factors": np.vstack([used, -2 * used * table]),
            "sums_of_squares": (used * table**2).sum(0, dtype=np.int32),
            "order": [*order, -1],
            "none": -1,
        }
        onnx_graphs.add_nodes(graph, _NODES, prefix, {"ids": ids}, constants)
        return f"{prefix}.found"
