"""Placing an object layer's objects in the map's cells."""

from collections.abc import Iterator

import numpy as np

from rlkernel_pcgrl.arrays import Ints
from rlkernel_pcgrl.formats.maps import Document
from rlkernel_pcgrl.formats.scene import UNKNOWN
from rlkernel_pcgrl.formats.tiled import documents, tilesets
from rlkernel_pcgrl.formats.tiled.documents import Pair
from rlkernel_pcgrl.formats.tiled.layers import LayerError, Placed
from rlkernel_pcgrl.formats.tiled.palette import Palette, Sprite


def place(layer: Document, offset: Pair, document: Document, palette: Palette) -> Iterator[Placed]:
    """Place tile objects, and shapes whose Class names a tile, in drawing order."""
    objects = [palette.resolve(each) for each in layer["objects"] if documents.is_shown(each)]
    if layer.get("draworder") != "index":
        objects.sort(key=lambda pair: float(pair[0].get("y", 0)))
    for each, sprite in objects:
        tile = tilesets.class_of(each, palette.legend)
        if tile is None and sprite:
            tile = sprite.tile
        if tile is None or not documents.is_shown(each):
            continue
        try:
            cells = _cells(each, sprite, offset, document, palette.grid)
            if len(cells) > 1 and tile not in {palette.legend.floor, palette.legend.wall, UNKNOWN}:
                raise LayerError(f"covers {len(cells)} cells, as only floor and wall may")
        except LayerError as error:
            raise LayerError(
                f"has an object (ID {each.get('id', 0)}) that {error}; "
                "move or resize it, or draw it as a tile"
            ) from None
        yield Placed(cells, np.full(len(cells), tile))


def _cells(
    each: Document, sprite: Sprite | None, offset: Pair, document: Document, grid: Pair
) -> Ints:
    """Return the ``(n, 2)`` cells whose centres an object covers, or the one under its centre."""
    if document.get("orientation") == "isometric":
        raise LayerError("is in an isometric map")
    shape = next((name for name in documents.SHAPES if each.get(name)), None)
    if shape in {"polygon", "polyline", "text"}:
        raise LayerError(f"is a {shape}")
    box = documents.pair(each, "width", "height")
    centre, size = box / 2, box
    if sprite:
        box = np.where(box, box, sprite.size)
        centre, size = sprite.drawn_at(box)
        centre = centre - sprite.anchor * box
    # It turns clockwise about its position, and y points down.
    angle = np.radians(float(each.get("rotation", 0)))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]).round(12)
    centre = (documents.pair(each, "x", "y") + offset + turn @ centre) / grid
    reach = abs(turn) @ abs(size) / 2 / grid
    first, last = np.floor(centre - reach + 0.5), np.ceil(centre + reach - 0.5) - 1
    if size.any() and ((first > last) & (centre % 1 == 0)).any():
        raise LayerError("lies halfway between two cells")
    first, last = (np.where(first >= last, np.floor(centre), end) for end in (first, last))
    if sprite and np.array_equal(box, sprite.size) and not angle and first[0] == last[0]:
        first = last  # A tall figure stands in the cell of its feet.
    if not ((first >= 0) & (last < documents.pair(document, "width", "height"))).all():
        raise LayerError("is off the map")
    if (first < last).any() and (shape or np.count_nonzero(turn) > 2):
        raise LayerError("covers several cells, and is round or rotated")
    (left, top), (right, bottom) = first.astype(int), last.astype(int)
    cells: Ints = np.mgrid[left : right + 1, top : bottom + 1].reshape(2, -1).T
    return cells
