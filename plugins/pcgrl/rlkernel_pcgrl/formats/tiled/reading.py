"""Reading a Tiled map as one level, by flattening its visible layers."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import rlkernel
from rlkernel_pcgrl.formats import names, outer_wall
from rlkernel_pcgrl.formats.canvas import UNKNOWN, Canvas, Drawing, warn_of_losses
from rlkernel_pcgrl.formats.maps import Document
from rlkernel_pcgrl.formats.tile_ids import TileIds, parse_ids
from rlkernel_pcgrl.formats.tiled import documents, layers, objects, tilesets
from rlkernel_pcgrl.formats.tiled.layers import Layer
from rlkernel_pcgrl.formats.tiled.palette import Palette
from rlkernel_pcgrl.rules.game import Game

MAX_LAYERS = 100


def decode(file: Path, game: Game, tile_ids: TileIds) -> Drawing:
    """Read a map, with ``FREE`` for empty cells. ``tile_ids`` are ids in its first tileset."""
    legend, skipped = game.legend, set[str]()
    with documents.reading(file) as document:
        notes = documents.properties(document)
        if not tile_ids and tilesets.TILE_IDS in notes:
            tile_ids = parse_ids(notes[tilesets.TILE_IDS])
        canvas = _draw(document, game, Palette(document, file.parent, legend, tile_ids), skipped)
        level, clashes = canvas.flatten()
        if (level == UNKNOWN).any():
            y, x = np.argwhere(level == UNKNOWN)[0]
            raise rlkernel.InputError(
                f"the tile at {x}, {y} is none of {', '.join(legend.names)}; set its Class to one "
                "of those, name it with --tile-ids, or hide its layer if that is only decoration"
            )
    warn_of_losses(file, skipped, canvas.hidden_fixtures)
    has_our_wall = notes.get(names.OUTER_WALL, "").lower() == "true"
    return Drawing(outer_wall.remove(game, level) if has_our_wall else level, clashes)


def recorded_game(file: Path) -> str:
    with documents.reading(file) as document:
        return documents.properties(document).get(names.GAME, "")


def _draw(document: Document, game: Game, palette: Palette, skipped: set[str]) -> Canvas:
    if int(document.get("infinite", 0)):
        raise rlkernel.InputError("the map is infinite; untick Infinite under Map Properties")
    if (kind := document.get("orientation", "orthogonal")) not in {"orthogonal", "isometric"}:
        raise rlkernel.InputError(f"the map must be orthogonal or isometric, not {kind!r}")
    canvas = Canvas(game, int(document["height"]), int(document["width"]))
    every = list(_layers(Layer(document, np.zeros(2), np.ones(2))))
    if not 0 < (shown := sum(layer.is_shown for layer in every)) <= MAX_LAYERS:
        raise rlkernel.InputError(f"{shown} layers are visible, not 1 to {MAX_LAYERS}")
    for layer in every:
        try:
            for cells, tiles, is_object, blocks in _placed(layer, palette, skipped):
                if blocks:
                    canvas.block(cells)
                else:
                    canvas.draw(cells, tiles, is_object=is_object)
        except layers.LayerError as error:
            name = layer.document.get("name", "")
            raise rlkernel.InputError(f"the layer {name!r} {error}") from None
    return canvas


def _layers(group: Layer) -> Iterator[Layer]:
    for each in group.document.get("layers", ()):
        layer = Layer(
            each,
            group.offset + documents.pair(each, "offsetx", "offsety"),
            group.parallax * documents.pair(each, "parallaxx", "parallaxy", 1),
            group.is_shown and documents.is_shown(each),
            (each.get("class", ""), each.get("name", ""), *group.labels),
        )
        yield from _layers(layer) if "layers" in each else [layer]


def _placed(layer: Layer, palette: Palette, skipped: set[str]) -> list[layers.Placed]:
    own = layer.document
    placed: list[layers.Placed] = []
    if "objects" in own:
        placed += objects.place(layer, palette, skipped)
    if layer.is_shown or layer.is_collision:
        if "chunks" in own:
            raise layers.LayerError("is saved in chunks; untick Infinite under Map Properties")
        if "data" in own or own.get("type") == "tilelayer":
            placed += layers.place(layer, palette)
    if any(len(each.cells) for each in placed):
        if not np.allclose(layer.parallax, 1):
            raise layers.LayerError("has parallax, which moves it with the camera; hide it")
        if documents.pair(own, "x", "y").any():
            raise layers.LayerError("has an x or y other than 0; give it an offset in their place")
    return placed
