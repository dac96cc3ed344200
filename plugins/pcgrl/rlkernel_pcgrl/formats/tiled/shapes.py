"""The outlines of Tiled's objects, and the cells that an outline covers."""

from typing import NamedTuple

import numpy as np

from rlkernel_pcgrl.arrays import Flags, Ints
from rlkernel_pcgrl.formats.maps import Document
from rlkernel_pcgrl.formats.tiled import documents
from rlkernel_pcgrl.formats.tiled.documents import Pair

KINDS = ("capsule", "ellipse", "point", "polygon", "polyline", "text")
SIZE_KEYS = ("width", "height", "rotation", "polygon", "polyline")
_MARGIN = 32
"""The cells beyond a map's edge in which an outline is still followed."""
_SQUARE = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])
_ANGLES = np.linspace(0, 2 * np.pi, 32, endpoint=False)
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]) / 2 + 0.5


class Outline(NamedTuple):
    points: Pair
    """``(n, 2)``."""
    is_closed: bool = True


def kind_of(each: Document) -> str | None:
    """Name an object's shape, unless it is a rectangle or a tile."""
    return next((name for name in KINDS if each.get(name, False) is not False), None)


def has_extent(each: Document) -> bool:
    """A point, or a rectangle that a stray click left with no size, stops nobody."""
    return bool(documents.pair(each, "width", "height").any()) or bool(
        each.get("polygon") or each.get("polyline") or each.get("ellipse")
    )


def rectangle(corner: Pair, size: Pair) -> Outline:
    return Outline(corner + _SQUARE * size)


def outline(each: Document) -> Outline:
    """Return a shape's outline, from its own position and before it is rotated."""
    kind = kind_of(each)
    if kind in {"polygon", "polyline"}:
        points = [documents.pair(point, "x", "y") for point in each[kind] or [{}]]
        return Outline(np.array(points), kind == "polygon")
    return Outline(
        (_CIRCLE if kind == "ellipse" else _SQUARE) * documents.pair(each, "width", "height")
    )


def positioned(shape: Outline, each: Document) -> Outline:
    """Turn an outline clockwise about an object's position, and put it there."""
    angle = np.radians(float(each.get("rotation", 0)))
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]).round(12)
    return shape._replace(points=documents.pair(each, "x", "y") + shape.points @ turn)


def is_upright_rectangle(shape: Outline) -> bool:
    steps = np.roll(shape.points, 1, 0) - shape.points
    return shape.is_closed and len(steps) == len(_SQUARE) and bool((steps == 0).any(1).all())


def span(shape: Outline) -> tuple[Ints, Ints]:
    """Return the first and last cell whose centres lie within an outline's bounds.

    Along an axis on which there is no such centre, both are the cell under the outline's own.
    """
    low, high = shape.points.min(0), shape.points.max(0)
    first, last = np.floor(low + 0.5), np.ceil(high - 0.5) - 1
    middle = np.floor((low + high).round(6) / 2)
    is_thin = first >= last
    return np.where(is_thin, middle, first).astype(int), np.where(is_thin, middle, last).astype(int)


def stretched(each: Document, bounds: Pair, corner: Pair, size: Pair) -> Document:
    """Return an object moved and resized, so that its ``(2, 2)`` bounds become a rectangle."""
    extent = bounds[1] - bounds[0]
    position = documents.pair(each, "x", "y")
    if not extent.all():
        shapeless = {key: value for key, value in each.items() if key not in KINDS}
        own = documents.pixels(("x", "y"), corner) | documents.pixels(("width", "height"), size)
        return shapeless | own | {"rotation": 0}
    scale = size / extent
    moved = each | documents.pixels(("x", "y"), corner + (position - bounds[0]) * scale)
    if round(float(each.get("rotation", 0)) / 90) % 2:
        scale, extent = scale[::-1], extent[::-1]
    if (kind := kind_of(each)) in {"polygon", "polyline"}:
        points = outline(each).points * scale
        return moved | {kind: [documents.pixels(("x", "y"), point) for point in points]}
    own_size = documents.pair(each, "width", "height")
    return moved | documents.pixels(
        ("width", "height"), np.where(own_size, own_size, extent) * scale
    )


def on_map(cells: Ints, size: Ints) -> Ints:
    return cells[((cells >= 0) & (cells < size)).all(1)]


def footprint(shape: Outline, size: Ints) -> Ints:
    """Return the ``(n, 2)`` cells, on a map or near it, that an outline in cells covers.

    They are those whose centres it holds, and enough others that no step crosses it.
    """
    return _cells(shape._replace(points=shape.points + _MARGIN), size + 2 * _MARGIN) - _MARGIN


def _cells(shape: Outline, size: Ints) -> Ints:
    first, last = span(shape)
    if is_upright_rectangle(shape):
        (left, top), (right, bottom) = np.clip([first, last + 1], 0, size)
        return np.mgrid[left:right, top:bottom].reshape(2, -1).T
    starts, ends = shape.points, np.roll(shape.points, -1, 0)
    edges = np.stack([starts, ends], 1)[: None if shape.is_closed else -1]
    covered = np.zeros(size[::-1], bool)
    if shape.is_closed:
        _fill(covered, edges)
    _close_gaps(covered, edges)
    _close_gaps(covered.T, edges[..., ::-1])
    if not covered.any():
        return (first + last)[None] // 2
    return np.argwhere(covered)[:, ::-1]


def _crossings(edges: Pair, height: int) -> tuple[Ints, Pair]:
    """Return the row and the x of each point at which an edge crosses the middle of a row."""
    middles = np.arange(height) + 0.5
    edge, rows = np.nonzero((edges[:, :1, 1] <= middles) != (edges[:, 1:, 1] <= middles))
    (x0, y0), (x1, y1) = edges[edge].transpose(1, 2, 0)
    return rows, x0 + (middles[rows] - y0) * (x1 - x0) / (y1 - y0)


def _fill(covered: Flags, edges: Pair) -> None:
    """Set the cells whose centres are inside, by the even-odd rule."""
    height, width = covered.shape
    rows, x = _crossings(edges, height)
    turns = np.zeros((height, width + 1), int)
    np.add.at(turns, (rows, np.ceil(x - 0.5).clip(0, width).astype(int)), 1)
    covered |= turns.cumsum(1)[:, :-1] % 2 == 1


def _close_gaps(covered: Flags, edges: Pair) -> None:
    """Where an edge passes between two open cells of a row, set the one that it is in."""
    height, width = covered.shape
    for row, x in zip(*_crossings(edges, height), strict=True):
        if 0.5 <= x < width - 0.5 and not covered[row, int(x - 0.5) : int(x + 1.5)].any():
            covered[row, int(x)] = True
