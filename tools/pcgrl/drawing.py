"""Three styles of floor that are drawn by rules which the generator never sees."""

import contextlib

import numpy as np
from scipy import ndimage

SHAPE = (20, 32)


def _largest_region(open_cells):
    labels, _ = ndimage.label(open_cells)
    return labels == 1 + np.argmax(np.bincount(labels.ravel(), minlength=2)[1:])


def cave(rng):
    """A cellular automaton's cave, with its smaller hollows filled."""
    while True:
        rock = rng.random(SHAPE) < 0.47
        for _ in range(3):
            rock = ndimage.uniform_filter(rock.astype(float), 3, mode="constant", cval=1) > 0.5
        floor = _largest_region(np.pad(~rock[1:-1, 1:-1], 1))
        if 0.3 < floor.mean() < 0.45:
            return np.where(floor, ".", "#")


def marsh(rng):
    """Clearings in a forest, joined by straight trails, and some with a pond inside a shore."""
    tiles = np.full(SHAPE, "#")
    rows, columns = np.indices(SHAPE)
    centres, ponds = [], []
    for _ in range(200):
        radius = rng.choice([2.3, 2.3, 3.2, 4.2])
        y, x = (rng.integers(int(radius) + 1, side - int(radius) - 1) for side in SHAPE)
        if all(np.hypot(y - v, x - u) > radius + r + 2 for v, u, r in centres):
            centres.append((y, x, radius))
            away = np.hypot(rows - y, columns - x)
            tiles[away < radius] = "."
            ponds.append(away < radius - 2.4)
    for index, (y, x, _) in enumerate(centres[1:], 1):
        v, u, _ = min(centres[:index], key=lambda other: np.hypot(y - other[0], x - other[1]))
        trail = (rows == y) & (min(x, u) <= columns) & (columns <= max(x, u))
        trail |= (columns == u) & (min(y, v) <= rows) & (rows <= max(y, v))
        tiles[trail & (tiles == "#")] = ":"
    water = np.any(ponds, axis=0)
    tiles[ndimage.binary_dilation(water)] = ","
    tiles[water] = "~"
    return tiles


def keep(rng):
    """A castle's floor: chambers that share thin walls, each wall with one gap in it."""
    tiles = np.pad(np.full(np.subtract(SHAPE, 2), "."), 1, constant_values="#")

    def split(view):
        across = view if view.shape[0] > view.shape[1] else view.T
        if len(across) < 9 + rng.integers(5):
            return
        wall = rng.integers(4, len(across) - 4)
        across[wall] = "#"
        split(across[:wall])
        split(across[wall + 1 :])
        clear = (across[wall - 1] == ".") & (across[wall + 1] == ".")
        across[wall, rng.choice(np.flatnonzero(clear[1:-1] & clear[:-2] & clear[2:])) + 1] = "."

    while True:
        tiles[1:-1, 1:-1] = "."
        with contextlib.suppress(ValueError):  # A wall had no place for a gap.
            split(tiles[1:-1, 1:-1])
            return tiles


def text(draw, count, seed):
    rng = np.random.default_rng(seed)
    return "\n".join("".join("".join(row) + "\n" for row in draw(rng)) for _ in range(count))
