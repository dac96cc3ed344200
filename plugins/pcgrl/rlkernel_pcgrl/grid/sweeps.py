"""Compiled distances and connectivity of many small levels at once, one level to a SIMD lane.

Breadth-first search takes one cell at a time. Here the rows are swept until no value falls. That
is more work, but it is the same work for every level, so one instruction serves dozens of them.

A field is a flat array with ``LANES`` bytes for each cell. As in ``paths.py``, there is a wall
between the level's rows, and a row of walls above and below. Loops index from zero into slices,
and cast their arithmetic back to bytes, as otherwise they are not vectorised.
"""

import numpy as np

from rlkernel_pcgrl.arrays import Ints, Levels, compiled

LANES = 64
_MIN_LEVELS = 16  # For fewer, breadth-first search is quicker.
_NONE = np.uint8(254)  # No label or distance. One more must fit in a byte.
_WALL = 63  # No set of tiles has this bit.
_REGIONS, _FACES, _DISTANCES = range(3)
"""The fields: two of labels, and then one of distances for each landmark."""


def suits(levels: Levels) -> bool:
    """Whether a byte can number a level's cells, and enough of the lanes would be used."""
    batch, height, width = levels.shape
    return bool(batch >= _MIN_LEVELS and (height + 2) * (width + 1) < int(_NONE))


def survey(levels: Levels, passable: int, landmarks: Ints) -> Ints:
    """Return a part of ``Grid.survey``, for at most ``LANES`` levels. Tile sets are bitmasks."""
    batch, height, width = levels.shape
    stride = width + 1
    fields, left, up = _start(levels, passable, landmarks)
    _sweep(fields, left, up, stride * LANES)
    planes = np.empty((5 + len(landmarks), height * stride * LANES), np.int16)
    _islands(fields[_REGIONS], stride * LANES, planes[0], planes[4])
    _describe(fields, stride * LANES, planes)
    return planes.reshape(-1, height, stride, LANES)[:, :, :width, :batch].transpose(3, 1, 2, 0)


@compiled
def _start(levels: Levels, passable: int, landmarks: Ints) -> tuple[Ints, Ints, Ints]:
    """Return the fields' first values, and each cell's edges to the left and up: 1 where open."""
    batch, height, width = levels.shape
    row = (width + 1) * LANES
    size = (height + 2) * row
    tiles = np.full(size, _WALL, np.uint8)
    for y in range(height):
        for x in range(width):
            for lane in range(batch):
                tiles[np.uint64((y + 1) * row + x * LANES + lane)] = levels[lane, y, x]
    shape = (_DISTANCES + len(landmarks), size)
    fields, left, up = (
        np.empty(shape, np.uint8),
        np.zeros(shape, np.uint8),
        np.zeros(shape, np.uint8),
    )
    is_open, is_start = np.zeros(size, np.uint8), np.empty(size, np.uint8)
    _mark(tiles, passable, is_open)
    _join(is_open, row, left[_REGIONS], up[_REGIONS])
    # A cell also stands for its top left corner. Corners with no edge between them share a face.
    regions, faces, across, down = (
        fields[_REGIONS],
        fields[_FACES],
        left[_FACES, LANES:],
        up[_FACES, row:],
    )
    for at in range(size):
        faces[at] = np.uint32(at) // np.uint32(LANES)
    for at in range(size):
        regions[at] = faces[at] if is_open[at] else _NONE
    for at in range(len(across)):
        across[at] = 1 - up[_REGIONS, at]
    for at in range(len(down)):
        down[at] = 1 - left[_REGIONS, at]
    for index in range(_DISTANCES, len(fields)):
        field = fields[index]
        _mark(tiles, landmarks[index - _DISTANCES], is_start)
        for at in range(size):
            field[at] = 0 if is_start[at] else _NONE
            is_start[at] |= is_open[at]
        _join(is_start, row, left[index], up[index])
    return fields, left, up


@compiled
def _mark(tiles: Ints, members: int, marks: Ints) -> None:
    for at in range(len(tiles)):
        marks[at] = 0
    for tile in range(_WALL):
        if members >> tile & 1:
            for at in range(len(tiles)):
                marks[at] |= tiles[at] == np.uint8(tile)


@compiled
def _join(is_open: Ints, row: int, left: Ints, up: Ints) -> None:
    here, beside, across, down = is_open[row:], is_open[row - LANES :], left[row:], up[row:]
    for at in range(len(here)):
        across[at], down[at] = here[at] & beside[at], here[at] & is_open[at]


@compiled
def _sweep(fields: Ints, left: Ints, up: Ints, row: int) -> None:
    """Lower each label to those that it is joined to, and each distance to one more than those.

    Sweeps go down and up in turn. A row takes values from the last, and spreads them both ways.
    """
    for index in range(len(fields)):
        # There are corners in the walls below and to the right, but no cells.
        rows = fields.shape[1] // row - (1 if index == _FACES else 2)
        width = row if index == _FACES else row - LANES
        field, across, down, step = fields[index], left[index], up[index], index >= _DISTANCES
        sweeps, fell = 0, True
        while fell or sweeps < 2:
            fell = False
            for turn in range(rows):
                first = (rows - turn if sweeps % 2 else turn + 1) * row
                back = row if sweeps % 2 else -row
                for cell in range(first, first + width if turn else 0, LANES):
                    fell |= _pull(field, down, cell, cell + back, step)
                for cell in range(first + LANES, first + width, LANES):
                    _pull(field, across, cell, cell - LANES, step)
                for cell in range(first + width - LANES, first, -LANES):
                    _pull(field, across, cell - LANES, cell, step)
            sweeps += 1


@compiled
def _pull(field: Ints, edges: Ints, to: int, source: int, step: bool) -> bool:
    """Relax one edge in every lane, and return whether a value fell."""
    fell, edge = np.uint8(0), max(to, source)
    for lane in range(LANES):
        old, barred = field[np.uint64(to + lane)], np.uint8(edges[np.uint64(edge + lane)] - 1)
        new = min(old, np.uint8(np.uint8(field[np.uint64(source + lane)] + step) | barred))
        field[np.uint64(to + lane)] = new
        fell = np.uint8(fell | (old ^ new))
    return bool(fell)


@compiled
def _islands(regions: Ints, row: int, islands: Ints, touches_largest: Ints) -> None:
    """Write the two planes that depend on which of a level's regions is the first largest."""
    own, sizes = regions[row:], np.zeros((256, LANES), np.uint8)
    for first in range(0, len(islands), LANES):
        for lane in range(LANES):
            sizes[own[np.uint64(first + lane)], lane] += 1
    most, largest = np.zeros(LANES, np.uint8), np.full(LANES, 255, np.uint8)
    for label in range(len(regions) // LANES):
        for lane in range(LANES):
            largest[lane] = label if sizes[label, lane] > most[lane] else largest[lane]
            most[lane] = max(most[lane], sizes[label, lane])
    for lane in range(LANES):
        sizes[largest[lane], lane] = sizes[_NONE, lane] = 0
    a, b, c, d = _around(regions, row)
    for first in range(0, len(islands), LANES):
        for lane in range(LANES):
            islands[np.uint64(first + lane)] = sizes[own[np.uint64(first + lane)], lane]
        for lane in range(LANES):
            at, top = np.uint64(first + lane), largest[lane]
            touches_largest[at] = (a[at] == top) | (b[at] == top) | (c[at] == top) | (d[at] == top)


@compiled
def _describe(fields: Ints, row: int, planes: Ints) -> None:
    """Write the other planes."""
    size, cuts, neighbours, touched = planes.shape[1], planes[1], planes[2], planes[3]
    a, b, c, d = _around(fields[_REGIONS], row)
    for at in range(size):
        neighbours[at] = (a[at] != _NONE) + (b[at] != _NONE) + (c[at] != _NONE) + (d[at] != _NONE)
        touched[at] = _distinct(a[at], b[at], c[at], d[at])
    # A vertex of a plane graph is a cut vertex if it meets fewer faces than it has edges.
    own, a, c = fields[_REGIONS, row:], fields[_FACES, row:], fields[_FACES, 2 * row :]
    b, d = a[LANES:], c[LANES:]
    for at in range(size - LANES):
        cuts[at] = (own[at] != _NONE) & (_distinct(a[at], b[at], c[at], d[at]) < neighbours[at])
    for index in range(_DISTANCES, len(fields)):
        own, plane = fields[index, row:], planes[5 + index - _DISTANCES]
        a, b, c, d = _around(fields[index], row)
        for at in range(size):  # A cell that blocks is one further than its nearest neighbour.
            moves = min(own[at], np.uint8(min(a[at], b[at], c[at], d[at]) + 1))
            plane[at] = -1 if moves == _NONE else moves


@compiled
def _around(field: Ints, row: int) -> tuple[Ints, Ints, Ints, Ints]:
    """Return views of the four neighbours of the cells from the level's first row on."""
    return field[row - LANES :], field[row + LANES :], field[0:], field[2 * row :]


@compiled
def _distinct(a: np.uint8, b: np.uint8, c: np.uint8, d: np.uint8) -> np.uint8:
    """Count the different labels among four, other than ``_NONE``."""
    return np.uint8(
        np.uint8(a != _NONE)
        + ((b != _NONE) & (b != a))
        + ((c != _NONE) & (c != a) & (c != b))
        + ((d != _NONE) & (d != a) & (d != b) & (d != c))
    )
