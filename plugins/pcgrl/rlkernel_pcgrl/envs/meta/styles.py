"""Families of terrain styles. Each draws its own proportions, and then examples that share them."""

import itertools
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from rlkernel_pcgrl.arrays import Levels

OPEN, WALL, HAZARD, LADDER = range(4)
"""The terrain of every generated game. A hazard is water from above, and spikes from the side."""

Drawer: TypeAlias = Callable[[int, int], Levels]
"""From a height and a width, to an example."""


def rooms(rng: np.random.Generator) -> Drawer:
    """Rectangular rooms, some with a pool, joined by corridors."""
    least, spread, loops, pools = rng.integers(3, 5), rng.integers(2, 6), *rng.random(2)

    def draw(height: int, width: int) -> Levels:
        tiles, centres = np.full((height, width), WALL, np.int8), np.zeros((0, 2), int)
        for _ in range(60):
            tall, wide = np.minimum(rng.integers(least, least + spread, 2), height - 4)
            y, x = rng.integers(1, height - tall), rng.integers(1, width - wide)
            if (tiles[max(0, y - 2) : y + tall + 2, max(0, x - 2) : x + wide + 2] != WALL).any():
                continue
            tiles[y : y + tall, x : x + wide] = OPEN
            if rng.random() < pools:
                tiles[y + 2 : y + tall - 1, x + 2 : x + wide - 1] = HAZARD
            nearest = centres[abs(centres - (y, x)).sum(1).argsort()]
            for v, u in nearest[: 1 + (rng.random() < loops / 3)]:
                tiles[y + 1, min(x + 1, u) : max(x + 1, u) + 1] = OPEN
                tiles[min(y + 1, v) : max(y + 1, v) + 1, u] = OPEN
            centres = np.vstack([centres, (y + 1, x + 1)])
        return tiles

    return draw


def tunnels(rng: np.random.Generator) -> Drawer:
    """A mine: a random walk that digs straight runs, with a round chamber at some of their ends."""
    longest, chambers, dug = rng.integers(5, 10), rng.uniform(0.2, 0.7), rng.uniform(0.28, 0.42)

    def draw(height: int, width: int) -> Levels:
        inner = np.full((height - 2, width - 2), WALL, np.int8)
        cells, at = np.indices(inner.shape), np.array(inner.shape) // 4 * 2
        while (inner == OPEN).mean() < dug:
            step = np.roll([rng.choice([-2, 2]) * rng.integers(2, longest), 0], rng.integers(2))
            end = (at + step).clip(0, (np.array(inner.shape) - 1) // 2 * 2)
            (y, x), (v, u), at = np.minimum(at, end), np.maximum(at, end), end
            if (inner[y : v + 1, x : u + 1] == OPEN).sum() <= 3 or rng.random() < 0.1:
                chamber = np.hypot(*(cells - end[:, None, None])) < rng.choice([1.5, 2.3, 2.9])
                inner[y : v + 1, x : u + 1] = inner[chamber & (rng.random() < chambers)] = OPEN
            else:
                at = rng.choice(np.argwhere(inner[::2, ::2] == OPEN)) * 2
        return np.pad(inner, 1, constant_values=WALL)

    return draw


def halls(rng: np.random.Generator) -> Drawer:
    """A maze of halls on an uneven grid, with a narrow or a wide opening between neighbours."""
    wall, least, wide, loops = rng.integers(1, 3), rng.integers(2, 4), *rng.random(2) / 2

    def spans(length: int) -> list[slice]:
        starts = np.cumsum([1, *rng.integers(least, least + 3, length) + wall])
        edges = [*starts[starts < length - least - 1], length - 1 + wall]
        return [slice(first, end - wall) for first, end in itertools.pairwise(edges)]

    def draw(height: int, width: int) -> Levels:
        tiles, sides = np.full((height, width), WALL, np.int8), (spans(height), spans(width))
        parts = np.arange(len(sides[0]) * len(sides[1])).reshape(len(sides[0]), -1)
        for y, x, across in rng.permutation([*np.ndindex(*parts.shape, 2)]):  # Kruskal's maze.
            tiles[sides[0][y], sides[1][x]] = OPEN
            v, u = y + 1 - across, x + across
            if v == parts.shape[0] or u == parts.shape[1]:
                continue
            if parts[y, x] != parts[v, u] or rng.random() < loops / 3:
                parts[parts == parts[v, u]] = parts[y, x]
                along, before = (sides[0][y], sides[1][x])[:: 1 if across else -1]
                gap = along if rng.random() < wide else rng.integers(along.start, along.stop)
                (tiles if across else tiles.T)[gap, before.stop : before.stop + wall] = OPEN
        return tiles

    return draw


def field(rng: np.random.Generator) -> Drawer:
    """Open ground, strewn with blocks and ponds."""
    largest, ponds, tries = rng.integers(4, 9), rng.uniform(0.2, 0.6), rng.uniform(0.1, 0.4)

    def draw(height: int, width: int) -> Levels:
        tiles = np.pad(np.zeros((height - 2, width - 2), np.int8), 1, constant_values=WALL)
        for _ in range(int(tries * tiles.size)):
            (tall, wide), (y, x) = rng.integers(2, largest, 2), rng.integers(2, tiles.shape)
            if (tiles[y - 1 : y + tall + 1, x - 1 : x + wide + 1] == OPEN).all():
                tiles[y : y + tall, x : x + wide] = HAZARD if rng.random() < ponds else WALL
        return tiles

    return draw


def hills(rng: np.random.Generator) -> Drawer:
    """From the side: ground that rises and falls, with pits, spikes, ledges and ladders."""
    steep, longest = rng.integers(1, 5), rng.integers(6, 12)
    pits, spikes, ledges, ladders = rng.random(4) * (0.6, 0.3, 0.7, 1)

    def draw(height: int, width: int) -> Levels:
        tiles, x, top = np.full((height, width), OPEN, np.int8), 0, height - 3
        while x < width:
            run, former = rng.integers(3, longest), top
            top = int(np.clip(top + rng.integers(-steep, steep + 1), height - 8, height - 2))
            tiles[top:, x : x + run] = WALL
            if former - top > 2 and x and tiles[former, x - 1] == WALL and rng.random() < ladders:
                tiles[top:former, x - 1] = LADDER
            if run > 5 and rng.random() < spikes:
                tiles[top - 1, x + 2 : x + 4] = HAZARD
            if rng.random() < ledges:
                tiles[top - rng.integers(3, 5), x + 2 : x + rng.integers(4, 8)] = WALL
            x += int(run + rng.integers(2, 5) * (rng.random() < pits and x + run < width - 8))
        return tiles

    return draw


def storeys(rng: np.random.Generator) -> Drawer:
    """From the side: floors with holes and walls, joined by ladders."""
    least, holes, ladders = rng.integers(3, 5), rng.uniform(0.02, 0.08), rng.uniform(0.04, 0.09)

    def draw(height: int, width: int) -> Levels:
        tiles, below = np.full((height, width), OPEN, np.int8), height - 1
        tiles[below] = WALL
        while (y := below - int(rng.integers(least, least + 2))) > 1:
            tiles[y] = WALL
            for x in np.flatnonzero(rng.random(width) < holes):
                tiles[y, x : x + rng.integers(2, 6)] = OPEN
            standing = tiles[below] == WALL
            tiles[y:below, standing & (rng.random(width) < holes / 3)] = WALL
            tiles[y:below, standing & (rng.random(width) < ladders)] = LADDER
            below = y
        return tiles

    return draw
