"""How a game's player moves: four ways, or under gravity."""

import itertools
import math
from collections.abc import Iterator

import attrs
import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Ints
from rlkernel_pcgrl.grid.moves import Footing, Physics, bitmask
from rlkernel_pcgrl.rules.tiles import Legend

MAX_JUMP = 16

_Arc = tuple[tuple[int, int], ...]
"""The cells of a jump in turn, as rows down and columns right of where it began."""


@attrs.frozen(kw_only=True)
class Movement:
    """A player's moves. By default they are four ways, as seen from above."""

    gravity: bool = False
    jump_height: int = 0
    """The cells that the highest jump rises. With 0 there is no jump."""
    jump_length: int = 0
    """The columns from where the longest jump starts to where it lands, on level ground."""
    pit: bool = False
    """Below the map is a pit, and not ground."""

    def __attrs_post_init__(self) -> None:
        if not self.gravity and (self.jump_height or self.jump_length or self.pit):
            raise rlkernel.InputError("jumps and pits need gravity: true")
        if not (0 <= self.jump_height <= MAX_JUMP and 0 <= self.jump_length <= MAX_JUMP):
            raise rlkernel.InputError(f"a jump's height and length are 0 to {MAX_JUMP} cells")
        if self.jump_height and not self.jump_length:
            raise rlkernel.InputError("a jump needs a jump_length of 1 or more")

    def arcs(self) -> Iterator[_Arc]:
        """Yield every jump. Under the same gravity and speed, a lower one lands nearer."""
        for peak in range(1, self.jump_height + 1):
            longest = math.isqrt(self.jump_length**2 * peak // self.jump_height)
            for length, side in itertools.product(range(1, max(1, longest) + 1), (-1, 1)):
                yield tuple((-up, side * across) for up, across in _parabola(peak, length))

    def physics(self, legend: Legend) -> Physics:
        """Encode the movement and the tiles' properties as the kernels take them."""

        def having(flag: str) -> int:
            return bitmask([i for i, tile in enumerate(legend.tiles) if getattr(tile, flag)])

        keys = list(dict.fromkeys(legend.locks.values()))
        key_bits = np.zeros(len(legend), np.int64)
        key_bits[keys] = 1 << np.arange(len(keys))
        locked = [
            bitmask([door for door, key in legend.locks.items() if not key_bits[key] & held])
            for held in range(1 << len(keys))
        ]
        holders = bitmask(legend.solid), having("climbable"), having("hangable")
        footing = Footing(self.gravity, self.pit, *holders)
        return Physics(
            footing, _prefix_tree(set(self.arcs())), key_bits, np.array(locked, np.int64)
        )


def _parabola(peak: int, length: int) -> Iterator[tuple[int, int]]:
    """Yield the height and column of each cell on a jump, up to its last step sideways."""
    heights = [4 * peak * x * (length - x) // length**2 for x in range(length + 1)]
    heights[length // 2] = peak
    up = 0
    for x in range(length):
        target = max(heights[x : x + 2])
        while up != target:
            up += 1 if up < target else -1
            yield up, x
        yield up, x + 1


def _prefix_tree(arcs: set[_Arc]) -> Ints:
    """Merge arcs that begin alike, into the rows that ``Physics.arcs`` describes."""
    prefixes = sorted({arc[:end] for arc in arcs for end in range(1, len(arc) + 1)})
    rows = np.zeros((len(prefixes), 4), np.int64)
    unfinished: list[int] = []
    for row, prefix in enumerate(prefixes):
        while len(unfinished) >= len(prefix):
            rows[unfinished.pop(), 3] = row
        rows[row] = *prefix[-1], len(prefix), len(prefixes)
        unfinished.append(row)
    return rows
