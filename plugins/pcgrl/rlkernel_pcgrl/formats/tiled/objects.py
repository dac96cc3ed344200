"""Placing an object layer's objects in the map's cells."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Ints
from rlkernel_pcgrl.formats import names
from rlkernel_pcgrl.formats.canvas import UNKNOWN
from rlkernel_pcgrl.formats.maps import Document
from rlkernel_pcgrl.formats.tiled import documents, shapes
from rlkernel_pcgrl.formats.tiled.layer_data import LayerError
from rlkernel_pcgrl.formats.tiled.layers import Layer
from rlkernel_pcgrl.formats.tiled.palette import Palette, Sprite
from rlkernel_pcgrl.formats.tiled.shapes import Outline
from rlkernel_pcgrl.rules.selectors import Traits

GAME_TILE = "game_tile"
"""The property by which an object that we made up names the tile that it stands for."""


class Figure(NamedTuple):
    """An object, and where it is."""

    instance: Document
    """As the map has it."""
    merged: Document
    """The same with what its template adds."""
    traits: Traits
    outline: Outline
    """That of its shape or its picture, measured in cells."""
    cell: Ints
    """The x and y of the cell in which it stands, which may be off the map."""
    tile: int | None = None
    """What it stands for, unless it is only art."""
    cells: Ints = np.zeros((0, 2), int)
    """``(n, 2)``: those in which it counts."""
    footprint: Ints = np.zeros((0, 2), int)
    """The same, with those that are off the map."""
    is_box: bool = False
    """It is a collision box, so its cells are solid whatever is drawn in them."""


def place(layer: Layer, palette: Palette, skipped: set[str]) -> list[Figure]:
    """Place a layer's objects, in drawing order. Those seen and not read go into ``skipped``."""
    figures = []
    for instance, each, sprite in _resolved(layer, palette):
        traits = _traits(each, sprite, layer)
        is_shown = layer.is_shown and documents.is_shown(each)
        tile = None if layer.is_art else _tile(each, sprite, traits, layer, palette, is_shown)
        if tile is None and is_shown and not palette.is_described:
            skipped.add(_described(each, layer))
        outline = _in_cells(_own_outline(each, sprite), each, layer, palette)
        figure = Figure(instance, each, traits, outline, _stands_in(outline, each), tile)
        try:
            figures.append(figure if tile is None else _counted(figure, sprite, layer, palette))
        except LayerError as error:
            raise LayerError(
                f"has an object (ID {each.get('id', 0)}) that {error}; "
                "move or resize it, or draw it as a tile"
            ) from None
    if layer.document.get("draworder") != "index":
        figures.sort(key=lambda figure: float(figure.merged.get("y", 0)))
    return figures


def _resolved(layer: Layer, palette: Palette) -> Iterator[tuple[Document, Document, Sprite | None]]:
    for instance in layer.document["objects"]:
        try:
            merged, sprite = palette.resolve(instance)
        except (rlkernel.InputError, KeyError):
            # The template or tileset of a hidden object may be missing or damaged, and do no harm.
            is_seen = layer.is_shown and documents.is_shown(instance)
            if (is_seen or layer.is_collision) and not layer.is_art:
                raise
            merged, sprite = instance, None
        yield instance, merged, sprite


def _traits(each: Document, sprite: Sprite | None, layer: Layer) -> Traits:
    own = {"name": each.get("name", ""), "class_": documents.class_name(each)}
    return layer.traits(sprite, documents.values(each), **own)


def _tile(
    each: Document,
    sprite: Sprite | None,
    traits: Traits,
    layer: Layer,
    palette: Palette,
    is_shown: bool,
) -> int | None:
    """Return what an object stands for. A hidden one counts if it is a box, or is selected."""
    legend = palette.legend
    if (tile := legend.find(str(traits.properties.get(GAME_TILE, "")))) is not None:
        return tile
    tile = _tile_named(each, sprite, layer, palette)
    is_box = tile == legend.wall and (not sprite or layer.is_collision)
    tile = palette.choose(
        traits, tile if is_shown or is_box else None, layer.is_collision and is_box
    )
    return None if tile == UNKNOWN and palette.is_described else tile


def _tile_named(
    each: Document, sprite: Sprite | None, layer: Layer, palette: Palette
) -> int | None:
    """Return the tile that an object's Class names, else its picture, its name or its layer."""
    legend = palette.legend
    if (tile := legend.find(documents.class_name(each))) is not None:
        return tile
    if sprite:
        return legend.wall if layer.is_collision and sprite.tile == UNKNOWN else sprite.tile
    if shapes.kind_of(each) == "text":
        return None
    own = documents.class_name(each) or each.get("name", "")
    if (tile := names.tile_meant([own], legend.names, legend)) is not None:
        return tile
    is_of_walls = names.tile_meant(layer.labels, legend.names, legend) == legend.wall
    return legend.wall if is_of_walls and shapes.has_extent(each) else None


def _described(each: Document, layer: Layer) -> str:
    if kind := documents.class_name(each):
        return f"the Class {kind}"
    return f"shapes on the layer {layer.document.get('name', '')!r}"


def _own_outline(each: Document, sprite: Sprite | None) -> Outline:
    return sprite.outline(each) if sprite else shapes.outline(each)


def _in_cells(own: Outline, each: Document, layer: Layer, palette: Palette) -> Outline:
    if palette.is_isometric and each.get("gid"):  # Its picture is upright, on a slanted grid.
        own = Outline(np.full((4, 2), -0.5))
    points = shapes.positioned(own, each).points + (0 if palette.is_isometric else layer.offset)
    return own._replace(points=(points / palette.object_grid).round(6))


def _stands_in(outline: Outline, each: Document) -> Ints:
    """Return the cell under an object's centre, a picture's feet, or the start of a path."""
    points = outline.points if outline.is_closed else outline.points[:1]
    cell: Ints = np.floor((points.min(0) + points.max(0)).round(6) / 2).astype(int)
    if each.get("gid") and not float(each.get("rotation", 0)):
        cell[1] = shapes.span(outline)[1][1]
    return cell


def _counted(figure: Figure, sprite: Sprite | None, layer: Layer, palette: Palette) -> Figure:
    """Find the cells in which an object counts."""
    legend, each, tile, size = palette.legend, figure.merged, figure.tile, palette.map_size
    is_box = tile == legend.wall and (not sprite or layer.is_collision)
    first, last = shapes.span(figure.outline)
    is_upright = sprite and sprite.is_natural(each) and not float(each.get("rotation", 0))
    is_tall_figure = is_upright and first[0] == last[0]
    if not palette.is_described:
        _require_clear_place(figure, palette, is_box=is_box, is_tall_figure=bool(is_tall_figure))
    is_one_cell = palette.is_described and tile in palette.one_cell_tiles
    has_own_shapes = palette.is_described and tile in legend.solid and not palette.is_isometric
    if sprite and sprite.collisions and has_own_shapes and not is_one_cell:
        outlines = [_in_cells(own, each, layer, palette) for own in sprite.collisions_of(each)]
        cells = np.unique(np.concatenate([shapes.footprint(one, size) for one in outlines]), axis=0)
    elif is_tall_figure or is_one_cell:
        cells = figure.cell[None]
    else:
        cells = shapes.footprint(figure.outline, size)
    return figure._replace(cells=shapes.on_map(cells, size), footprint=cells, is_box=is_box)


def _require_clear_place(
    figure: Figure, palette: Palette, *, is_box: bool, is_tall_figure: bool
) -> None:
    """Refuse what may be a slip, in a map that is read by its names alone."""
    legend, points = palette.legend, figure.outline.points
    if palette.is_isometric:
        raise LayerError("is in an isometric map")
    first, last = shapes.span(figure.outline)
    centre, extent = (points.min(0) + points.max(0)) / 2, np.ptp(points, axis=0)
    if extent.any() and figure.outline.is_closed and ((extent <= 1) & (centre % 1 == 0)).any():
        raise LayerError("lies halfway between two cells")
    first = last if is_tall_figure else first
    if not (is_box or ((first >= 0) & (last < palette.map_size)).all()):
        raise LayerError("is off the map")
    count = (last - first + 1).prod()
    if count > 1 and figure.tile not in {legend.floor, legend.wall, *legend.locks, UNKNOWN}:
        raise LayerError(f"covers {count} cells, as only floor, wall and doors may")
