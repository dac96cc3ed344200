"""A Tiled map as one level: what is seen from above, through its visible layers."""

import base64
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Ints, Levels
from rlkernel_pcgrl.formats.maps import MAX_SIDE
from rlkernel_pcgrl.formats.tiled import documents, tilesets
from rlkernel_pcgrl.formats.tiled.documents import Document
from rlkernel_pcgrl.games.tiles import FREE, Legend

MAX_LAYERS = 100
_WITHOUT_FLIPS = 0x0FFFFFFF
_ZLIB_OR_GZIP = 32 + zlib.MAX_WBITS


def decode(file: Path, legend: Legend, tile_ids: Mapping[str, int]) -> Levels:
    """Empty cells are ``FREE``. ``tile_ids`` are ids in the map's first tileset."""
    with documents.reading(file) as document:
        gids, notes = _flattened(document), documents.properties(document)
        if not tile_ids and "tile-ids" in notes:
            tile_ids = tilesets.parse_ids(notes["tile-ids"])
        used, places = np.unique(gids, return_inverse=True)
        meanings = {0: FREE} | _meanings(document, used, file.parent, legend, tile_ids)
        if unknown := [gid for gid in used.tolist() if gid not in meanings]:
            y, x = np.argwhere(gids == unknown[0])[0]
            raise rlkernel.InputError(
                f"the tile at {x}, {y} is none of {', '.join(legend.names)}; set its Class to one "
                "of those, name it with --tile-ids, or hide its layer"
            )
        level = np.array([meanings[gid] for gid in used.tolist()], np.int8)[places]
    # The wall that we drew round a level is no part of it, unless it has since been drawn on.
    inside = level[1:-1, 1:-1]
    walled = np.array_equal(np.pad(inside, 1, constant_values=legend.wall), level)
    ours = notes.get("outer-wall", "").lower() == "true"
    return inside.copy() if ours and walled and inside.size else level


def _flattened(document: Document) -> Ints:
    """``(height, width)``: the global id of each cell's topmost tile, or 0."""
    if int(document.get("infinite", 0)):
        raise rlkernel.InputError("the map is infinite; untick Infinite under Map Properties")
    if document.get("orientation", "orthogonal") not in {"orthogonal", "isometric"}:
        raise rlkernel.InputError("the map must be orthogonal or isometric, as moves go four ways")
    width, height = int(document["width"]), int(document["height"])
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE):
        raise rlkernel.InputError(f"the map is {width} × {height}; the limit is {MAX_SIDE} a side")
    layers = list(_visible(document))
    if not 0 < len(layers) <= MAX_LAYERS:
        raise rlkernel.InputError(f"{len(layers)} layers are visible, not 1 to {MAX_LAYERS}")
    gids = np.zeros((height, width), np.int64)
    for layer in layers:
        if "data" in layer:
            own = _cells(layer, gids.size).reshape(gids.shape) & _WITHOUT_FLIPS
            gids = np.where(own, own, gids)
        for each in layer.get("objects", ()):
            if "gid" in each and each.get("visible", True):
                gids[_cell_of(each, document)] = int(each["gid"]) & _WITHOUT_FLIPS
    return gids


def _visible(group: Document) -> Iterator[Document]:
    for layer in group.get("layers", ()):
        if layer.get("visible", True):
            yield from _visible(layer) if "layers" in layer else [layer]


def _cells(layer: Document, count: int) -> Ints:
    if layer.get("encoding") != "base64":
        cells = np.array(layer["data"], np.int64)
    else:
        data = base64.b64decode(layer["data"])
        if layer.get("compression") in {"zlib", "gzip"}:
            data = zlib.decompressobj(_ZLIB_OR_GZIP).decompress(data, 4 * (count + 1))
        elif layer.get("compression"):
            raise rlkernel.InputError(
                f"{layer['compression']} layers are not read; choose another Tile Layer Format"
            )
        cells = np.frombuffer(data, "<u4").astype(np.int64)
    if cells.size != count:
        amount = "more" if cells.size > count else "fewer"
        raise rlkernel.InputError(
            f"the layer {layer.get('name')!r} has {amount} tiles than the map's {count:,}"
        )
    return cells


def _cell_of(tile: Document, document: Document) -> tuple[int, int]:
    """The row and column under a tile object, which is placed by its bottom left corner."""
    x = (float(tile["x"]) + float(tile["width"]) / 2) // int(document["tilewidth"])
    y = (float(tile["y"]) - float(tile["height"]) / 2) // int(document["tileheight"])
    inside = 0 <= x < int(document["width"]) and 0 <= y < int(document["height"])
    if not inside or document.get("orientation") == "isometric" or float(tile.get("rotation", 0)):
        raise rlkernel.InputError(
            f"the tile object {tile.get('id')} is rotated, isometric or off the map; "
            "draw it on a tile layer"
        )
    return int(y), int(x)


def _meanings(
    document: Document, used: Ints, folder: Path, legend: Legend, tile_ids: Mapping[str, int]
) -> dict[int, int]:
    """The game's tile for each global id. A tileset's file is opened only if it is needed."""
    sets = sorted(document.get("tilesets", ()), key=lambda each: int(each["firstgid"]))
    firsts = [int(each["firstgid"]) for each in sets]
    named = tilesets.by_id(tile_ids, legend) if sets else {}
    meanings = {firsts[0] + number: tile for number, tile in named.items()}
    unnamed = [gid for gid in used.tolist() if gid not in meanings]
    for index in set(np.searchsorted(firsts, unnamed, "right").tolist()) - {0}:
        entry = sets[index - 1]
        if "source" in entry:
            with documents.reading(folder / entry["source"]) as tileset:
                classed = tilesets.by_class(tileset, legend)
        else:
            classed = tilesets.by_class(entry, legend)
        meanings = {firsts[index - 1] + n: tile for n, tile in classed.items()} | meanings
    return meanings
