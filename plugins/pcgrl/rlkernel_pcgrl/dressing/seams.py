"""How well any two of the examples' cells join, judged by the pairs of tiles that are drawn."""

import enum
import itertools
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from rlkernel_pcgrl.arrays import Flags, Ints

_GROUND_COVER = 0.6
"""A layer that covers less than this share of the cells holds props, and not the ground."""


class Seam(enum.IntEnum):
    """From the best to the worst."""

    DRAWN = 0
    """An example has these two cells side by side."""
    SEEN = 1
    """On each layer, an example has their two tiles side by side."""
    IMPLIED = 2
    """As with Wang tiles, a joins d since a joins b, c joins b, and c joins d."""
    BROKEN = 3
    CUT = 4
    """It parts a prop."""


def grade(
    ids: Ints, stacks: Ints, is_solid: Flags, places: Callable[[int, Ints], Ints]
) -> tuple[NDArray[np.uint8], Flags]:
    """Return the ``Seam`` between each two of ``S`` stacks, and which are part of a prop.

    ``ids`` is the stack in each cell of the examples, with 0 round them, and ``stacks`` has their
    ``(S, L)`` codes. The seams are ``(2, S, S)``: with the second to the right, and then below.
    """
    count = len(stacks)
    seams, in_prop = np.full((2, count, count), Seam.SEEN, np.uint8), np.zeros(count, bool)
    layers = [_Layer(codes, places(number, codes)) for number, codes in enumerate(stacks.T)]
    sparse = [layer for layer in layers if layer.is_painted[ids[ids > 0]].mean() < _GROUND_COVER]
    for axis, (first, second) in enumerate([(ids[:, :-1], ids[:, 1:]), (ids[:-1], ids[1:])]):
        a, b = np.divmod(np.unique(first.astype(np.int64) * count + second), count)
        for layer in layers:
            np.maximum(seams[axis], layer.seams(a, b), out=seams[axis])
        step = np.array([0, 1 - axis, axis])
        for table, own, other, way in [(seams[axis], a, b, step), (seams[axis].T, b, a, -step)]:
            for layer, onward in itertools.product(sparse, repeat=2):
                rows = layer.runs_on(onward, own, other, way)
                table[rows] = np.where(
                    layer.meets(onward.tiles, own, other, rows), table[rows], Seam.CUT
                )
                in_prop |= rows
        seams[axis, a, b] = Seam.DRAWN
    for layer in sparse:
        # A house's front stays clear, and a plant keeps the ground that it grows from.
        for rows, below in [(in_prop & is_solid, is_solid), (~is_solid, ~is_solid)]:
            never = layer.is_painted & ~np.isin(layer.tiles, layer.tiles[a[below[b]]])
            pairs = np.ix_(rows & never, below)
            seams[1][pairs] = np.maximum(seams[1][pairs], Seam.BROKEN)
    return seams, in_prop


class _Layer:
    """One layer of the stacks. ``a`` and ``b`` list the pairs of stacks that are neighbours."""

    def __init__(self, codes: Ints, places: Ints) -> None:
        self.is_painted = codes != 0
        self.is_painted[0] = False
        self.places = np.where(self.is_painted[:, None], places, -1)
        _, self.tiles = np.unique(np.r_[-1, codes[1:]], return_inverse=True)
        """Each stack's tile, numbered from 0, which is the outside."""

    def seams(self, a: Ints, b: Ints) -> NDArray[np.uint8]:
        seen = np.zeros((self.tiles.max() + 1,) * 2, np.float32)
        seen[self.tiles[a], self.tiles[b]] = 1
        seen[0, 0], inner = 0, seen.copy()
        # Anything may meet the edge of a map, so that implies nothing of two tiles.
        inner[0] = inner[:, 0] = 0
        implied = seen @ inner.T @ seen
        grades = np.select([seen > 0, implied > 0], [Seam.SEEN, Seam.IMPLIED], Seam.BROKEN)
        return grades.astype(np.uint8)[np.ix_(self.tiles, self.tiles)]

    def runs_on(self, onward: "_Layer", a: Ints, b: Ints, step: Ints) -> Flags:
        """Return the stacks whose tile is part of a prop that goes on in the layer ``onward``.

        Such a tile always has a neighbour there, which is at times the next in its tileset too.
        """
        is_next = (self.places[a, 0] >= 0) & (self.places[a] + step == onward.places[b]).all(1)
        ends = ~onward.is_painted[b] & (b > 0)
        return np.isin(self.tiles, np.setdiff1d(self.tiles[a[is_next]], self.tiles[a[ends]]))

    def meets(self, others: Ints, a: Ints, b: Ints, rows: Flags) -> Flags:
        """Return which stacks have one of ``others`` that the tile of each of ``rows`` meets."""
        seen = np.zeros((self.tiles.max() + 1, others.max() + 1), bool)
        seen[self.tiles[a], others[b]] = True
        return seen[self.tiles[rows]].take(others, axis=1)
