"""A level as a graph of regions and doors, and the orders in which its keys can be spent."""

from collections.abc import Iterator, Mapping, Sequence

import attrs
import numpy as np

from rlkernel_pcgrl.arrays import Flags, Ints, Levels, compiled

MAX_STATES = 20_000
"""A search among keys that are used up is exponential at worst, so it gives up after this many."""

_BLOCKED, _REGION = -2, -1


class TooManyStatesError(Exception):
    """A search passed ``MAX_STATES``, and has no answer."""


@attrs.frozen
class Locks:
    """A game's doors."""

    keys: Mapping[int, int] = attrs.field(factory=dict)
    """Each door tile's key tile."""
    using: tuple[int, ...] = ()
    """The door tiles that use their key up."""


@compiled
def _label(level: Levels, kinds: Ints) -> tuple[Ints, Ints, Ints]:
    """Number the groups of touching cells whose tiles are of one kind, other than ``_BLOCKED``.

    Return each cell's group or -1, each group's first cell, and ``(n, 2)`` groups that touch.
    """
    tiles, width = level.ravel(), level.shape[1]
    groups, stack = np.full(len(tiles), -1, np.int32), np.empty(len(tiles), np.int32)
    firsts, touching = np.empty(len(tiles), np.int32), np.empty((2 * len(tiles), 2), np.int32)
    count = pairs = 0
    for first in range(len(tiles)):
        kind = kinds[tiles[first]]
        if groups[first] >= 0 or kind == _BLOCKED:
            continue
        groups[first], firsts[count], stack[0], depth = count, first, first, 1
        while depth:
            depth -= 1
            cell = stack[depth]
            x = cell % width
            for there in (cell - width, cell + width, cell - (x > 0), cell + (x + 1 < width)):
                if not 0 <= there < len(tiles) or groups[there] == count:
                    continue
                if groups[there] >= 0:
                    touching[pairs, 0], touching[pairs, 1] = groups[there], count
                    pairs += 1
                elif kinds[tiles[there]] == kind:
                    groups[there], stack[depth] = count, there
                    depth += 1
        count += 1
    return groups, firsts[:count], touching[:pairs]


class DoorGraph:
    """One level's nodes: each door, however wide, and each region of ``through`` between doors.

    A set of nodes is an integer, one bit each. A player can always walk back, so the nodes that
    have been reached say which keys have been found, and which have been spent.
    """

    def __init__(self, level: Levels, locks: Locks, through: Sequence[int]) -> None:
        kinds = np.full(np.iinfo(level.dtype).max, _BLOCKED)
        kinds[list(through)] = [tile if tile in locks.keys else _REGION for tile in through]
        self.level, self.locks = level, locks
        self.nodes, self.first_cells, touching = _label(level, kinds)
        self.tiles: list[int] = level.take(self.first_cells).tolist()
        """The tile in each node's first cell, which tells a door from a region."""
        self._beside = [0] * len(self.tiles)
        for one, other in touching.tolist():
            self._beside[one] |= 1 << other
            self._beside[other] |= 1 << one
        self._key_nodes = {key: self.holding([key]) for key in locks.keys.values()}
        self._users = dict.fromkeys(self._key_nodes, 0)
        for node, tile in enumerate(self.tiles):
            if tile in locks.using:
                self._users[locks.keys[tile]] |= 1 << node

    def holding(self, tiles: Sequence[int]) -> list[int]:
        """Return the node of each cell that holds one of ``tiles``, and can be crossed."""
        cells = self.level.ravel()
        return [node for tile in tiles for node in self.nodes[cells == tile].tolist() if node >= 0]

    def cells(self, nodes: int) -> Flags:
        """Return the ``(height, width)`` mask of a set of nodes."""
        is_member = np.zeros(len(self.tiles) + 1, bool)
        is_member[list(_members(nodes))] = True
        return is_member[self.nodes].reshape(self.level.shape)

    def within_reach(self, start: Sequence[int]) -> int:
        """Return the nodes that a player at the ``start`` tiles would reach, if keys were kept."""
        return self._spread(self._at(start), keeps_keys=True)[0]

    def endings(self, start: Sequence[int]) -> Iterator[tuple[int, tuple[int, ...]]]:
        """Yield each set of nodes in which a player can be left with no door to open.

        With it come the doors that the player chose to open, in order. Depth-first search.
        """
        seen: set[int] = set()
        stack: list[tuple[int, tuple[int, ...]]] = [(self._at(start), ())]
        while stack:
            entered, chosen = stack.pop()
            reached, choices = self._spread(entered, keeps_keys=False)
            if not choices:
                yield reached, chosen
            for door in _members(choices):
                if (after := reached | 1 << door) not in seen:
                    seen.add(after)
                    stack.append((after, (*chosen, door)))
            if len(seen) > MAX_STATES:
                raise TooManyStatesError

    def _at(self, start: Sequence[int]) -> int:
        return sum({1 << node for node in self.holding(start)})

    def _spread(self, reached: int, *, keeps_keys: bool) -> tuple[int, int]:
        """Go wherever no choice is needed. Return the nodes reached, and the doors to choose from.

        A door is no choice when the player has a key for every door like it.
        """
        beside, new = 0, reached
        while True:
            for node in _members(new):
                beside |= self._beside[node]
            found = {k: sum(reached >> n & 1 for n in at) for k, at in self._key_nodes.items()}
            new = choices = 0
            for node in _members(beside & ~reached):
                tile = self.tiles[node]
                if (key := self.locks.keys.get(tile)) is None:
                    new |= 1 << node
                elif keeps_keys or tile not in self.locks.using:
                    new |= (found[key] > 0) << node
                elif found[key] >= self._users[key].bit_count():
                    new |= 1 << node
                elif found[key] > (self._users[key] & reached).bit_count():
                    choices |= 1 << node
            if not new:
                return reached, choices
            reached |= new


def _members(nodes: int) -> Iterator[int]:
    while nodes:
        lowest = nodes & -nodes
        yield lowest.bit_length() - 1
        nodes ^= lowest
