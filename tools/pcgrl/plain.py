"""The rules in plain Python: the slow twin of the compiled kernels, and the benchmarks' peer.

It is written as anyone would write it for speed without NumPy or Numba: lists, sets and a deque,
each search run only when the rules need it, and nothing recomputed after a step without a change.
"""

import math
import random
from collections import deque

SOLID = 1


def cells(level, tiles):
    return [(y, x) for y, row in enumerate(level) for x, tile in enumerate(row) if tile in tiles]


def distances(start, open_cells):
    found, queue = {start: 0}, deque([start])
    while queue:
        y, x = cell = queue.popleft()
        for neighbour in ((y - 1, x), (y, x - 1), (y, x + 1), (y + 1, x)):
            if neighbour in open_cells and neighbour not in found:
                found[neighbour] = found[cell] + 1
                queue.append(neighbour)
    return found


def regions(open_cells):
    """Each region's distances from its first cell."""
    left, found = set(open_cells), []
    for cell in open_cells:
        if cell in left:
            found.append(distances(cell, left))
            left -= found[-1].keys()
    return found


def binary(level):
    groups, longest = regions(cells(level, {0})), 0
    for group in groups:
        far = min(group, key=lambda cell: (-group[cell], cell))
        longest = max(longest, *distances(far, group).values())
    return {"regions": len(groups), "path-length": longest}


def zelda(level):
    players, keys, doors = cells(level, {2}), cells(level, {3}), cells(level, {4})
    enemies, open_cells = cells(level, {5, 6, 7}), cells(level, {0, 2, 3, 5, 6, 7})
    count, nearest, path = len(regions(open_cells)), 0, 0
    if len(players) == count == 1:
        if enemies:
            reach = distances(players[0], set(open_cells) - set(keys))
            nearest = min(reach.get(enemy, len(level) * len(level[0])) for enemy in enemies)
        if len(keys) == len(doors) == 1:
            reach = distances(keys[0], {*open_cells, *doors})
            path = distances(players[0], set(open_cells))[keys[0]] + reach.get(doors[0], -1)
    return {
        "player": len(players),
        "key": len(keys),
        "door": len(doors),
        "enemies": len(enemies),
        "regions": count,
        "nearest-enemy": nearest,
        "path-length": path,
    }


def two_keys(level):
    """The statistics of examples/games/two-keys.yaml. A route without a way is None."""
    players, keys, chests, doors, monsters, potions = (cells(level, {t}) for t in range(2, 8))
    floor = cells(level, {0, 2, 3, 6, 7})

    def nearest(starts, ends, through):
        reaches = [distances(start, {*through, *ends}) for start in starts]
        return min((reach[end] for reach in reaches for end in ends if end in reach), default=None)

    legs = [
        nearest(players, keys, floor),
        nearest(keys, chests, floor),
        nearest(chests, doors, floor),
    ]
    complete = len(players) == len(keys) == len(chests) == len(doors) == 1 and all(legs)
    area = len(level) * len(level[0])
    return {
        "players": len(players),
        "keys": len(keys),
        "chests": len(chests),
        "doors": len(doors),
        "monsters": len(monsters),
        "potions": len(potions),
        "regions": len(regions(floor)),
        "nearest-monster": nearest(players, monsters, floor) or area,
        "key-to-chest": legs[1] or area,
        "path-length": sum(legs) if complete else None,
    }


def one_lock(level):
    """The statistics of examples/games/one-lock.yaml, or None unless the player can get the key."""
    *items, monsters = (cells(level, {tile}) for tile in range(2, 7))
    if any(len(each) != 1 for each in items):
        return None
    (player,), (key,), (door,), (exit_,) = items
    floor = cells(level, {0, 2, 3, 4, 5, 6})
    shut, from_key = distances(player, set(floor) - {door}), distances(key, set(floor))
    if key not in shut or exit_ not in from_key:
        return None

    def moves(cell):
        return min(shut.get(cell, math.inf), shut[key] + from_key.get(cell, math.inf))

    return {
        "monsters": len(monsters),
        "regions": len(regions(floor)),
        "nearest-monster": min(map(moves, monsters), default=0),
        "locked": exit_ not in shut,
        "path-length": moves(exit_),
    }


def board(level):
    """A sokoban level's floor, player, crates and targets."""
    floor = set(cells(level, {0, 2, 3, 4, 5, 6}))
    return (
        floor,
        cells(level, {2, 6})[0],
        frozenset(cells(level, {3, 5})),
        set(cells(level, {4, 5, 6})),
    )


def move(floor, player, crates, letter):
    """The player and the crates after a move, or None if it is blocked."""
    dy, dx = {"l": (0, -1), "r": (0, 1), "u": (-1, 0), "d": (1, 0)}[letter]
    to, beyond = (player[0] + dy, player[1] + dx), (player[0] + 2 * dy, player[1] + 2 * dx)
    if to not in crates:
        return (to, crates) if to in floor else None
    return (to, crates - {to} | {beyond}) if beyond in floor and beyond not in crates else None


def shortest_solution(level):
    """Its length, or None. Nothing is pruned."""
    floor, player, crates, targets = board(level)
    found, queue = {(player, crates): 0}, deque([(player, crates)])
    while queue:
        state = queue.popleft()
        if state[1] == targets:
            return found[state]
        for letter in "lrud":
            if (after := move(floor, *state, letter)) and after not in found:
                found[after] = found[state] + 1
                queue.append(after)
    return None


def solves(level, moves):
    """Whether the moves solve the level, with capitals for just the pushes."""
    floor, player, crates, targets = board(level)
    for letter in moves:
        before = crates
        player, crates = move(floor, player, crates, letter.lower())
        assert (crates != before) == letter.isupper()
    return crates == targets


def sokoban(level):
    player, crate, target = (len(cells(level, {tile})) for tile in (2, 3, 4))
    count = len(regions(cells(level, {0, 2, 3, 4})))
    tried = player == count == 1 and crate == target > 0
    return {
        "player": player,
        "crate": crate,
        "target": target,
        "ratio": abs(crate - target),
        "regions": count,
        "sol-length": (tried and shortest_solution(level)) or 0,
    }


ZELDA_SHARES = [0.58, 0.3] + [0.02] * 6
ZELDA_GOALS = {
    "player": (1, 1, 3),
    "key": (1, 1, 3),
    "door": (1, 1, 3),
    "enemies": (2, 5, 1),
    "regions": (1, 1, 5),
    "nearest-enemy": (4, math.inf, 2),
}


def zelda_score(stats):
    gaps = (
        weight * max(low - stats[name], 0, stats[name] - high)
        for name, (low, high, weight) in ZELDA_GOALS.items()
    )
    return stats["path-length"] - sum(gaps)


class Zelda:
    """One 11 × 7 episode at a time."""

    def __init__(self, seed=0):
        self.random = random.Random(seed)

    def reset(self, level=None):
        self.level = level or [self.random.choices(range(8), ZELDA_SHARES, k=11) for _ in range(7)]
        self.stats, self.changes, self.steps = zelda(self.level), 0, 0

    def write(self, x, y, tile):
        """Return the reward, and whether the episode has ended. A negative tile writes nothing."""
        reward = 0
        self.steps += 1
        if 0 <= tile != self.level[y][x]:
            self.level[y][x] = tile
            self.changes += 1
            before, self.stats = self.stats, zelda(self.level)
            reward = zelda_score(self.stats) - zelda_score(before)
        won = self.stats["nearest-enemy"] >= 4 and self.stats["path-length"] >= 16
        return reward, won or self.changes >= 15 or self.steps >= 1155
