"""Reading a Tiled map as one level, by flattening its visible layers."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Levels
from rlkernel_pcgrl.formats import outer_wall, scene
from rlkernel_pcgrl.formats.maps import MAX_SIDE, Document
from rlkernel_pcgrl.formats.scene import UNKNOWN
from rlkernel_pcgrl.formats.tiled import documents, layers, objects, tilesets
from rlkernel_pcgrl.formats.tiled.documents import Pair
from rlkernel_pcgrl.formats.tiled.palette import Palette
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.tiles import FREE

MAX_LAYERS = 100


class _Layer(NamedTuple):
    """A layer, with the offset and parallax that it inherits from its groups."""

    document: Document
    offset: Pair
    parallax: Pair


def decode(file: Path, game: Game, tile_ids: Mapping[str, int]) -> Levels:
    """Read a map, with ``FREE`` for empty cells. ``tile_ids`` are ids in its first tileset."""
    legend = game.legend
    with documents.reading(file) as document:
        notes = documents.properties(document)
        if not tile_ids and "tile-ids" in notes:
            tile_ids = tilesets.parse_ids(notes["tile-ids"])
        level = _flatten(document, Palette(document, file.parent, legend, tile_ids))
        if (level == UNKNOWN).any():
            y, x = np.argwhere(level == UNKNOWN)[0]
            raise rlkernel.InputError(
                f"the tile at {x}, {y} is none of {', '.join(legend.names)}; set its Class to one "
                "of those, name it with --tile-ids, or hide its layer"
            )
    has_our_wall = notes.get("outer-wall", "").lower() == "true"
    return outer_wall.remove(game, level) if has_our_wall else level


def _flatten(document: Document, palette: Palette) -> Levels:
    if int(document.get("infinite", 0)):
        raise rlkernel.InputError("the map is infinite; untick Infinite under Map Properties")
    if (kind := document.get("orientation", "orthogonal")) not in {"orthogonal", "isometric"}:
        raise rlkernel.InputError(f"the map must be orthogonal or isometric, not {kind!r}")
    width, height = int(document["width"]), int(document["height"])
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE):
        raise rlkernel.InputError(f"the map is {width} × {height}; the limit is {MAX_SIDE} a side")
    visible = list(_visible(_Layer(document, np.zeros(2), np.ones(2))))
    if not 0 < len(visible) <= MAX_LAYERS:
        raise rlkernel.InputError(f"{len(visible)} layers are visible, not 1 to {MAX_LAYERS}")
    level, stacked = np.full((height, width), FREE, np.int8), scene.stacking(palette.legend)
    for layer in visible:
        try:
            for cells, tiles in _placed(layer, document, palette):
                x, y = cells.T
                level[y, x] = stacked[level[y, x], tiles]
        except layers.LayerError as error:
            name = layer.document.get("name", "")
            raise rlkernel.InputError(f"the layer {name!r} {error}") from None
    return level


def _visible(group: _Layer) -> Iterator[_Layer]:
    for each in filter(documents.is_shown, group.document.get("layers", ())):
        offset = group.offset + documents.pair(each, "offsetx", "offsety")
        parallax = group.parallax * documents.pair(each, "parallaxx", "parallaxy", 1)
        layer = _Layer(each, offset, parallax)
        yield from _visible(layer) if "layers" in each else [layer]


def _placed(layer: _Layer, document: Document, palette: Palette) -> list[layers.Placed]:
    own = layer.document
    placed: list[layers.Placed] = []
    if "chunks" in own:
        raise layers.LayerError("is saved in chunks; untick Infinite under Map Properties")
    if "objects" in own:
        placed += objects.place(own, layer.offset, document, palette)
    if "data" in own or own.get("type") == "tilelayer":
        placed.append(layers.place(own, layer.offset, document, palette))
    if any(len(each.cells) for each in placed):
        if not np.allclose(layer.parallax, 1):
            raise layers.LayerError("has parallax, which moves it with the camera; hide it")
        if documents.pair(own, "x", "y").any():
            raise layers.LayerError("has an x or y other than 0; give it an offset in their place")
    return placed
