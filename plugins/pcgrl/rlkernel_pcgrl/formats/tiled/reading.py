"""Reading a Tiled map as one level, by flattening its layers."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Ints, Levels
from rlkernel_pcgrl.formats import names
from rlkernel_pcgrl.formats.canvas import UNKNOWN, Canvas, Drawing, warn_of_losses
from rlkernel_pcgrl.formats.maps import Document
from rlkernel_pcgrl.formats.tile_ids import TileIds, parse_ids
from rlkernel_pcgrl.formats.tiled import documents, layer_data, layers, objects, overhangs, tilesets
from rlkernel_pcgrl.formats.tiled.layer_data import LayerError
from rlkernel_pcgrl.formats.tiled.layers import Layer
from rlkernel_pcgrl.formats.tiled.objects import Figure
from rlkernel_pcgrl.formats.tiled.palette import Palette
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.tiles import FREE

MAX_LAYERS = 100


class Content(NamedTuple):
    """What was found on one layer."""

    layer: Layer
    figures: Sequence[Figure] = ()
    """The objects that are items, or only art."""
    areas: Sequence[Figure] = ()
    """The objects that are terrain."""
    owners: Ints | None = None
    """``(height, width)``: which of ``areas`` has each cell, or -1. ``None`` without any."""
    moves_tiles: bool = False
    """Some of its tiles count in other cells than their own."""
    overhangs: Ints | None = None
    """``(height, width)``: a code for each cell that one of its large tiles blocks."""


class TiledMap(NamedTuple):
    file: Path
    document: Document
    palette: Palette
    contents: list[Content]
    """One for each layer that is not a group, from the bottom up."""
    terrain: Levels
    """The level without the objects that are items."""
    drawing: Drawing


def read(file: Path, game: Game, tile_ids: TileIds, *, sketch: bool = False) -> TiledMap:
    """Read a map, with ``FREE`` for empty cells. ``tile_ids`` are ids in its first tileset."""
    skipped = set[str]()
    with documents.reading(file) as document:
        notes = documents.properties(document)
        if not tile_ids and tilesets.TILE_IDS in notes:
            tile_ids = parse_ids(notes[tilesets.TILE_IDS])
        origin = layer_data.make_finite(document) if document.get("infinite") else (0, 0)
        palette = Palette(document, file.parent, game, tile_ids)
        canvas = Canvas(game, int(document["height"]), int(document["width"]), origin)
        contents = _draw_terrain(document, game, palette, canvas, skipped)
        if palette.is_described and not sketch:
            canvas.fill(game.legend.floor if game.legend.void is None else game.legend.void)
        terrain = canvas.flatten().map
        for content in contents:
            for figure in content.figures:
                canvas.draw(figure.cells, np.full(len(figure.cells), figure.tile), is_object=True)
        drawing = canvas.flatten()
        if (drawing.map == UNKNOWN).any():
            raise _unknown_tile(np.argwhere(drawing.map == UNKNOWN)[0, ::-1] + origin, game)
    warn_of_losses(file, skipped, canvas.hidden_fixtures)
    terrain[np.isin(terrain, [FREE, UNKNOWN])] = game.legend.floor
    return TiledMap(file, document, palette, contents, terrain, drawing)


def recorded_game(file: Path) -> str:
    with documents.reading(file) as document:
        return documents.properties(document).get(names.GAME, "")


def _unknown_tile(cell: Ints, game: Game) -> rlkernel.InputError:
    is_example = game.examples and not game.example_levels
    by_flag = "" if is_example else "name it with --tile-ids, "
    return rlkernel.InputError(
        f"the tile at {cell[0]}, {cell[1]} is none of {', '.join(game.legend.names)}; set its "
        f"Class to one of those, {by_flag}or say in the game's file what blocks, as in "
        "matches: {ids: [3, 8..15]}; `rlkernel pcgrl init` writes such a file"
    )


def _draw_terrain(
    document: Document, game: Game, palette: Palette, canvas: Canvas, skipped: set[str]
) -> list[Content]:
    if (kind := document.get("orientation", "orthogonal")) not in {"orthogonal", "isometric"}:
        raise rlkernel.InputError(f"the map must be orthogonal or isometric, not {kind!r}")
    every = layers.of_map(document, game)
    if not 0 < (shown := sum(layer.is_shown for layer in every)) <= MAX_LAYERS:
        raise rlkernel.InputError(f"{shown} layers are visible, not 1 to {MAX_LAYERS}")
    contents, painted = [], np.zeros(palette.map_size[::-1], bool)
    for layer in every:
        try:
            if "objects" in layer.document:
                content = _sort_objects(layer, palette, canvas, skipped)
                placed = _placed_areas(content)
            else:
                placed, moves_tiles = layers.place(layer, palette, painted)
                content = Content(
                    layer, moves_tiles=moves_tiles, overhangs=overhangs.find(layer, palette)
                )
            has_items = any(each.tile is not None for each in content.figures)
            if has_items or any(len(each.cells) for each in placed):
                layer.require_fixed()
        except LayerError as error:
            raise error.of(layer.document) from None
        contents.append(content)
        if content.overhangs is not None:
            canvas.block(np.argwhere(content.overhangs)[:, ::-1])
        for cells, tiles, is_object, blocks in placed:
            if blocks:
                canvas.block(cells)
            else:
                canvas.draw(cells, tiles, is_object=is_object)
    if palette.is_described:
        canvas.fill(game.legend.floor, painted)
    return contents


def _sort_objects(layer: Layer, palette: Palette, canvas: Canvas, skipped: set[str]) -> Content:
    """Set a layer's items and art apart from its terrain, and rasterise that."""
    legend, figures, areas = palette.legend, [], []
    for figure in objects.place(layer, palette, skipped):
        if figure.tile is None or not len(figure.cells):
            figures.append(figure._replace(tile=None))
        elif canvas.is_item(figure.tile) and (
            len(figure.cells) == 1 or figure.tile in legend.locks
        ):
            figures.append(figure)
        else:
            areas.append(figure)
    if not areas:
        return Content(layer, figures)
    owners = np.full(palette.map_size[::-1], -1)
    is_box = np.array([*(area.is_box for area in areas), False])
    for number, area in enumerate(areas):
        x, y = area.cells.T
        # Only ground opens a box.
        gives_way = is_box[owners[y, x]] & (not area.is_box and area.tile not in legend.grounds)
        owners[y[~gives_way], x[~gives_way]] = number
    return Content(layer, figures, areas, owners)


def _placed_areas(content: Content) -> list[layers.Placed]:
    if content.owners is None:
        return []
    cells, owners = np.argwhere(content.owners >= 0)[:, ::-1], content.owners[content.owners >= 0]
    tiles = np.array([area.tile for area in content.areas])[owners]
    is_box = np.array([area.is_box for area in content.areas])[owners]
    return [
        layers.Placed(cells[~is_box], tiles[~is_box], is_object=True),
        layers.Placed(cells[is_box], tiles[is_box], blocks=True),
    ]
