"""Placing an object layer's objects in the map's cells."""

from collections.abc import Iterator

import numpy as np

from rlkernel_pcgrl.arrays import Ints
from rlkernel_pcgrl.formats import names
from rlkernel_pcgrl.formats.canvas import UNKNOWN
from rlkernel_pcgrl.formats.maps import Document
from rlkernel_pcgrl.formats.tiled import documents
from rlkernel_pcgrl.formats.tiled.documents import Pair
from rlkernel_pcgrl.formats.tiled.layers import Layer, LayerError, Placed
from rlkernel_pcgrl.formats.tiled.palette import Palette, Sprite
from rlkernel_pcgrl.rules.tiles import Legend


def place(layer: Layer, palette: Palette, skipped: set[str]) -> Iterator[Placed]:
    """Place tile objects, and shapes that stand for a tile, in drawing order.

    A collision box counts though it is hidden. Other shapes that can be seen go into ``skipped``.
    """
    legend, objects = palette.legend, []
    for instance in layer.document["objects"]:
        # The template or tileset of a hidden object may be missing, and do no harm.
        if (layer.is_shown and documents.is_shown(instance)) or layer.is_collision:
            objects.append(palette.resolve(instance))
        elif "gid" not in instance and "template" not in instance:
            objects.append((instance, None))
    if layer.document.get("draworder") != "index":
        objects.sort(key=lambda pair: float(pair[0].get("y", 0)))
    for each, sprite in objects:
        tile = _tile(each, sprite, layer, legend)
        is_box = tile == legend.wall and (not sprite or layer.is_collision)
        if not (is_box or (layer.is_shown and documents.is_shown(each))):
            continue
        if tile is None:
            skipped.add(_described(each, layer))
            continue
        try:
            cells = _cells(each, sprite, layer.offset, palette, clip=is_box)
            if len(cells) > 1 and tile not in {legend.floor, legend.wall, *legend.locks, UNKNOWN}:
                raise LayerError(f"covers {len(cells)} cells, as only floor, wall and doors may")
        except LayerError as error:
            raise LayerError(
                f"has an object (ID {each.get('id', 0)}) that {error}; "
                "move or resize it, or draw it as a tile"
            ) from None
        yield Placed(cells, np.full(len(cells), tile), is_object=True, blocks=is_box)


def _tile(each: Document, sprite: Sprite | None, layer: Layer, legend: Legend) -> int | None:
    """Return what an object stands for: by its Class, else its picture, its name or its layer."""
    if (tile := legend.find(documents.class_name(each))) is not None:
        return tile
    if sprite:
        return legend.wall if layer.is_collision and sprite.tile == UNKNOWN else sprite.tile
    if each.get("text"):
        return None
    own = documents.class_name(each) or each.get("name", "")
    if (tile := names.tile_meant([own], legend.names, legend)) is not None:
        return tile
    # A point, or a rectangle that a stray click left with no size, stops nobody.
    has_area = documents.pair(each, "width", "height").any() or _shape(each) not in {None, "point"}
    is_of_walls = names.tile_meant(layer.labels, legend.names, legend) == legend.wall
    return legend.wall if has_area and is_of_walls else None


def _described(each: Document, layer: Layer) -> str:
    if kind := documents.class_name(each):
        return f"the Class {kind}"
    return f"shapes on the layer {layer.document.get('name', '')!r}"


def _shape(each: Document) -> str | None:
    return next((name for name in documents.SHAPES if each.get(name)), None)


def _cells(
    each: Document, sprite: Sprite | None, offset: Pair, palette: Palette, *, clip: bool
) -> Ints:
    """Return the ``(n, 2)`` cells whose centres an object covers, or the one under its centre.

    With ``clip``, it may reach off the map, as the boxes that fence a map in do.
    """
    if palette.is_isometric:
        raise LayerError("is in an isometric map")
    if (shape := _shape(each)) in {"polygon", "polyline", "text"}:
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
    centre = (documents.pair(each, "x", "y") + offset + turn @ centre) / palette.grid
    reach = abs(turn) @ abs(size) / 2 / palette.grid
    first, last = np.floor(centre - reach + 0.5), np.ceil(centre + reach - 0.5) - 1
    if size.any() and ((first > last) & (centre % 1 == 0)).any():
        raise LayerError("lies halfway between two cells")
    first, last = (np.where(first >= last, np.floor(centre), end) for end in (first, last))
    if sprite and np.array_equal(box, sprite.size) and not angle and first[0] == last[0]:
        first = last  # A tall figure stands in the cell of its feet.
    if not (clip or ((first >= 0) & (last < palette.map_size)).all()):
        raise LayerError("is off the map")
    if (first < last).any() and (shape or np.count_nonzero(turn) > 2):
        raise LayerError("covers several cells, and is round or rotated")
    (left, top), (right, bottom) = np.clip([first, last + 1], 0, palette.map_size).astype(int)
    cells: Ints = np.mgrid[left:right, top:bottom].reshape(2, -1).T
    return cells
