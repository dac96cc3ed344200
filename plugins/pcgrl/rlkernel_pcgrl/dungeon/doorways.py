"""The place, width and depth of a room's four doorways, as the examples draw them."""

import collections
import itertools
from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Flags, Levels
from rlkernel_pcgrl.rules.tiles import Legend

NORTH, EAST, SOUTH, WEST = SIDES = range(4)
SETS = 16
"""A set of doorways is a number, with the bit ``1 << side`` for each that is open."""


@attrs.frozen(eq=False)
class Doorways:
    cells: Flags
    """``(4, height, width)``: the cells that each side's doorway cuts through the wall."""
    thresholds: Flags
    """Those of ``cells`` on the room's border."""
    depths: Sequence[int]
    """The thickness of each side's wall."""
    ground: int
    """The tile of an open doorway."""
    legend: Legend

    @classmethod
    def learn(cls, rooms: Levels, legend: Legend) -> Self:
        """Find the commonest opening of ``(R, height, width)`` rooms along each axis."""
        is_open = np.isin(rooms, legend.passable)
        if is_open[:, [0, 0, -1, -1], [0, -1, 0, -1]].any():
            raise rlkernel.InputError(
                "a room of the examples has no wall at its corner; "
                "check that the rooms' size includes their walls"
            )
        cells, thresholds = np.zeros((2, 4, *rooms.shape[1:]), bool)
        depths = [_depth(_from(side, is_open)) for side in SIDES]
        for pair in (NORTH, SOUTH), (EAST, WEST):
            span = _commonest_run(np.concatenate([_from(side, is_open)[:, 0] for side in pair]))
            for side in pair:
                _from(side, cells[side])[: depths[side], span] = True
                _from(side, thresholds[side])[0, span] = True
        crossed = rooms[is_open & thresholds.any(0)]
        ground = int(np.bincount(crossed).argmax()) if len(crossed) else legend.floor
        if not thresholds.any((1, 2)).all():
            raise rlkernel.InputError(
                "the examples need a doorway between two rooms side by side, "
                "and one between two rooms above each other"
            )
        return cls(cells, thresholds, depths, ground, legend)

    def closed(self, rooms: Levels) -> Levels:
        """Return ``(R, height, width)`` rooms with every opening in their walls filled."""
        rooms = rooms.copy()
        for side, depth in enumerate(self.depths):
            wall = _from(side, rooms)[:, :depth]
            is_open = np.isin(wall, self.legend.passable)
            solid = wall[~is_open]
            wall[is_open & is_open[:, :1]] = np.bincount(solid).argmax()
        return rooms

    def opened(self, rooms: Levels) -> Levels:
        """Return closed rooms with each set of doorways, as ``(R, SETS, height, width)``."""
        cut = np.tensordot(members(), self.cells, 1)
        return np.where(cut, np.int8(self.ground), rooms[:, None])


def members() -> Flags:
    """Return which sides each set of doorways holds, as ``(SETS, 4)``."""
    return (np.arange(SETS)[:, None] >> np.arange(4) & 1).astype(bool)


def _from(side: int, rooms: np.ndarray) -> np.ndarray:
    """Return a view of rooms in which ``side`` is the first row, and runs east or south."""
    view = rooms.swapaxes(-1, -2) if side in {EAST, WEST} else rooms
    return view[..., ::-1, :] if side in {EAST, SOUTH} else view


def _depth(is_open: Flags) -> int:
    """Count the first rows in which all that is open is in line with an opening in the border."""
    is_inside = (is_open & ~is_open[:, :1]).any((0, 2))
    return max(int(is_inside.argmax()), 1)


def _commonest_run(borders: Flags) -> slice:
    runs: collections.Counter[tuple[int, int]] = collections.Counter()
    for border in borders:
        changes = (np.flatnonzero(np.diff(border)) + 1).tolist()
        runs.update(itertools.islice(itertools.pairwise(changes), 0, None, 2))
    return slice(*max(runs, key=runs.__getitem__, default=(0, 0)))
