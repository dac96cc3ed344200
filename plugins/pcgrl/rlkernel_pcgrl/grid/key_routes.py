"""Shortest routes where keys are used up, by A* between the cells at which something happens."""

import heapq
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rlkernel_pcgrl.arrays import Ints, Levels
from rlkernel_pcgrl.grid import doors, paths
from rlkernel_pcgrl.grid.doors import DoorGraph, Locks
from rlkernel_pcgrl.grid.moves import bitmask


class _State(NamedTuple):
    cell: int
    leg: int
    used: int
    """The keys that have been taken and the doors that have been opened, one bit each."""


class KeyRoute:
    """The search for one level's route. Sets of tiles are bitmasks, as in ``moves``."""

    def __init__(self, level: Levels, locks: Locks, stops: Ints, through: Ints) -> None:
        self._level, self._locks = level, locks
        self._stops: list[int] = stops.tolist()
        self._through: list[int] = through.tolist()
        usable = int(np.bitwise_or.reduce([*through, *stops[1:]]))
        graph = DoorGraph(level, locks, [door for door in locks.keys if usable >> door & 1])
        self._bits: dict[int, int] = {}
        """The bit in ``used`` of each cell with a key, or with a door that uses one."""
        self._keys = dict.fromkeys(locks.keys.values(), 0)
        self._users = dict.fromkeys(locks.keys.values(), 0)
        for cell in self._holding(bitmask(locks.using) & usable):
            self._bits[cell] = 1 << int(graph.nodes[cell])
            self._users[locks.keys[level.item(cell)]] |= self._bits[cell]
        needed = bitmask([locks.keys[door] for door in graph.tiles])
        for bit, cell in enumerate(self._holding(needed), len(graph.tiles)):
            self._bits[cell] = 1 << bit
            self._keys[level.item(cell)] |= 1 << bit
        self._places = [sorted({*self._bits, *self._holding(end)}) for end in self._stops[1:]]
        self._walks: dict[tuple[int, int], Ints] = {}
        self._trail: list[_State] = []
        """The states along the route that was found, the last first."""

    def search(self) -> int:
        """Return the fewest moves, or -1 with no way."""
        estimates = self._estimates()
        starts = [_State(cell, 0, 0) for cell in self._holding(self._stops[0])]
        starts = [each._replace(used=self._key_at(each.cell)) for each in starts]
        best: dict[_State, tuple[int, _State | None]] = dict.fromkeys(starts, (0, None))
        # Among equal estimates the longest route goes first, as it is the nearest to the end.
        queue = [(0, 0, state) for state in starts]
        while queue:
            _, negated, state = heapq.heappop(queue)
            if -negated > best[state][0]:
                continue
            if state.leg == len(self._through):
                self._trail = [state]
                while before := best[self._trail[-1]][1]:
                    self._trail.append(before)
                return -negated
            for after, moves in self._steps(state):
                cost, left = moves - negated, estimates[after.leg].item(after.cell)
                if left >= 0 and (after not in best or cost < best[after][0]):
                    best[after] = cost, state
                    heapq.heappush(queue, (cost + left, -cost, after))
            if len(best) > doors.MAX_STATES:
                raise doors.TooManyStatesError
        return -1

    def _holding(self, tiles: int) -> list[int]:
        is_member = (tiles >> np.arange(63) & 1).astype(bool)
        cells: list[int] = np.flatnonzero(is_member.take(self._level)).tolist()
        return cells

    def _key_at(self, cell: int) -> int:
        return self._bits.get(cell, 0) if self._level.item(cell) in self._keys else 0

    def _distances(self, cells: Sequence[int], through: int) -> Ints:
        start = np.zeros((1, *self._level.shape), bool)
        start.put(cells, True)
        return paths.distances(self._level[None], start, through).ravel()

    def _estimates(self) -> list[Ints]:
        """Return for each leg the fewest moves left from each cell with every door open, or -1."""
        estimates: list[Ints] = [np.zeros(self._level.size, np.int32)]
        for end, through in zip(self._stops[:0:-1], self._through[::-1], strict=True):
            ends = [cell for cell in self._holding(end) if estimates[0][cell] >= 0]
            moves = self._distances(ends, through)
            later = min(estimates[0][ends], default=0)
            estimates.insert(0, np.where(moves < 0, -1, moves + later))
        return estimates

    def _open(self, state: _State) -> int:
        """Return the tiles that a step crosses: no door that is shut, or that uses a key."""
        shut = [door for door, key in self._locks.keys.items() if not state.used & self._keys[key]]
        return self._through[state.leg] & ~bitmask([*shut, *self._locks.using])

    def _walk(self, state: _State) -> Ints:
        """Return the fewest moves to each cell that one step can end on."""
        through = self._open(state)
        if (state.cell, through) not in self._walks:
            self._walks[state.cell, through] = self._distances([state.cell], through)
        return self._walks[state.cell, through]

    def _steps(self, state: _State) -> Iterator[tuple[_State, int]]:
        """Yield each key, door and end of the leg that can be next, and the moves to it."""
        _, leg, used = state
        walk, end = self._walk(state), self._stops[leg + 1]
        for cell in self._places[leg]:
            tile, bit = self._level.item(cell), self._bits.get(cell, 0)
            if (moves := walk.item(cell)) <= 0 or not (self._through[leg] | end) >> tile & 1:
                continue
            is_end = end >> tile & 1
            if tile in self._locks.keys:
                is_useful = self._can_enter(tile, bit, used)
            else:
                is_useful = bool(is_end) or (not used & bit and self._lacks(tile, used))
            if is_useful:
                yield _State(cell, leg + is_end, used | bit), moves

    def _can_enter(self, door: int, bit: int, used: int) -> bool:
        key = self._locks.keys[door]
        spent = (used & self._users[key]).bit_count() if door in self._locks.using else 0
        return bool(used & bit) or (used & self._keys[key]).bit_count() > spent

    def _lacks(self, key: int, used: int) -> bool:
        """Whether one more such key could be of use."""
        return (used & self._keys[key]).bit_count() < max(self._users[key].bit_count(), 1)

    def cells(self) -> Ints:
        """Return the row-major cells of the route that ``search`` found, or none."""
        backwards = [state.cell for state in self._trail[:1]]
        for before in self._trail[1:]:
            walk, through = self._walk(before), self._open(before)
            for left in range(walk.item(backwards[-1]) - 1, 0, -1):
                nearer = (cell for cell in self._beside(backwards[-1]) if walk.item(cell) == left)
                backwards.append(next(c for c in nearer if through >> self._level.item(c) & 1))
            backwards.append(before.cell)
        return np.array(backwards[::-1], np.int64)

    def _beside(self, cell: int) -> Iterator[int]:
        height, width = self._level.shape
        y, x = divmod(cell, width)
        steps = (-width, y > 0), (width, y + 1 < height), (-1, x > 0), (1, x + 1 < width)
        return (cell + step for step, is_inside in steps if is_inside)
