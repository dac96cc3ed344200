"""Where a player can go in a batch of levels, under the game's own movement."""

from collections.abc import Sequence
from typing import TypeAlias

import attrs
import numpy as np

from rlkernel_pcgrl.arrays import Flags, Ints, Levels
from rlkernel_pcgrl.grid import moves
from rlkernel_pcgrl.grid.doors import Locks, TooManyStatesError
from rlkernel_pcgrl.grid.key_routes import KeyRoute
from rlkernel_pcgrl.grid.moves import Physics, bitmask

TileSet: TypeAlias = tuple[int, ...]
Leg: TypeAlias = tuple[TileSet, TileSet, TileSet]
"""A start, an end, and the tiles that may be crossed between them."""


@attrs.frozen(eq=False)
class Player:
    """Queries that follow locks and keys, gravity and jumps.

    Routes spend the keys that are used up. The other queries let a player keep them.
    """

    levels: Levels
    physics: Physics
    locks: Locks = attrs.field(factory=Locks)
    undecided: set[int] = attrs.field(factory=set, init=False)
    """The levels in which a search gave up, as their keys can be spent in too many ways."""
    _lengths: dict[object, Ints] = attrs.field(factory=dict, init=False)
    """Several goals often need the same route."""

    def route(self, legs: Sequence[Leg], where: Flags, *, count_jumps: bool = False) -> Ints:
        """Return the ``(B,)`` fewest moves, or jumps, along ``legs``; -1 outside ``where`` too."""
        if (key := (*legs, count_jumps, where.tobytes())) not in self._lengths:
            if self._spends_keys(legs):
                found = np.full(len(self.levels), -1, np.int32)
                for row in np.flatnonzero(where).tolist():
                    found[row] = self._search_with_keys(row, legs)[0]
                self._lengths[key] = np.minimum(found, 0) if count_jumps else found
            else:
                self._lengths[key] = moves.lengths(
                    self.levels, self.physics, *_encode(legs), count_jumps, where
                )
        return self._lengths[key].copy()

    def paths(self, legs: Sequence[Leg]) -> list[Ints]:
        """Return the row-major cells of each level's shortest route, which may be none."""
        if self._spends_keys(legs):
            return [self._search_with_keys(row, legs)[1].cells() for row in range(len(self.levels))]
        stops, through = _encode(legs)
        return [moves.path(level, self.physics, stops, through) for level in self.levels]

    def _spends_keys(self, legs: Sequence[Leg]) -> bool:
        return any(door in end + through for door in self.locks.using for _, end, through in legs)

    def _search_with_keys(self, row: int, legs: Sequence[Leg]) -> tuple[int, KeyRoute]:
        route = KeyRoute(self.levels[row], self.locks, *_encode(legs))
        try:
            return route.search(), route
        except TooManyStatesError:
            self.undecided.add(row)
            return -1, route

    def distances(self, start: TileSet, through: TileSet, ends: TileSet = ()) -> Ints:
        """Return ``(B, height, width)`` fewest moves to cells of ``through`` or ``ends``, or -1."""
        return moves.distances(self.levels, self.physics, *map(bitmask, (start, through, ends)))

    def out_of_reach(self, start: TileSet, through: TileSet, wanted: TileSet) -> Flags:
        """Return the cells of ``wanted`` that cannot be reached, or only on the way to dying."""
        masks = map(bitmask, (start, through, wanted))
        return moves.out_of_reach(self.levels, self.physics, *masks)

    def standing(self, through: TileSet) -> Flags:
        """Return the ``(B, height, width)`` cells of ``through`` in which a player can stay."""
        return moves.standing(self.levels, self.physics, bitmask(through))

    def traps(self, start: TileSet, end: TileSet, through: TileSet) -> Flags:
        """Return the standing places that can be reached, with no way from them to ``end``."""
        doomed = moves.traps(self.levels, self.physics, *map(bitmask, (start, end, through)))
        return doomed & self.standing(through)

    def leads_to(self, end: TileSet, through: TileSet) -> Flags:
        """Return the ``(B, height, width)`` cells with a way to ``end``, if no door is locked."""
        return moves.leads_to(self.levels, self.physics, bitmask(end), bitmask(through))

    def with_every_key(self) -> "Player":
        unlocked = self.physics._replace(
            key_bits=np.zeros_like(self.physics.key_bits), locked=np.zeros(1, np.int64)
        )
        return Player(self.levels, unlocked)


def _encode(legs: Sequence[Leg]) -> tuple[Ints, Ints]:
    stops = [legs[0][0], *(end for _, end, _ in legs)]
    return np.array([*map(bitmask, stops)]), np.array([bitmask(leg[2]) for leg in legs])
