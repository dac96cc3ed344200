"""Maps in a project's art as plain data, in one form whichever editor that is.

A tile is a global id as in Tiled: its tileset's ``firstgid`` plus its id there, with its flips in
the top three bits, or 0 for none.
"""

import itertools
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rlkernel_pcgrl.arrays import Ints
from rlkernel_pcgrl.formats.ldtk import documents as ldtk
from rlkernel_pcgrl.formats.maps import Document
from rlkernel_pcgrl.formats.tiled import documents as tiled
from rlkernel_pcgrl.formats.tiled import tmx
from rlkernel_pcgrl.formats.tiled.documents import Pair
from rlkernel_pcgrl.formats.tiled.layer_data import WITHOUT_FLIPS

_FLIPPED_ACROSS, _FLIPPED_DOWN = 1 << 31, 1 << 30


class FlatLayer(NamedTuple):
    order: tuple[int, ...]
    """Layers are drawn in the order of these."""
    name: str
    kind: str
    """``tiles``, ``hidden`` tiles, or the ``values`` of an IntGrid."""


class FlatMap(NamedTuple):
    tile_size: tuple[int, int]
    tilesets: list[Document]
    layers: dict[FlatLayer, Ints]
    """Each layer's cells, row by row."""
    objects: list[Document]


def from_tiled(files: Mapping[Path, bytes]) -> list[FlatMap]:
    """Flatten maps in Tiled's JSON, which have the same tilesets. Paths stay as from the maps."""
    maps, folder = list(map(json.loads, files.values())), next(iter(files)).parent.resolve()
    tilesets = [_tiled_tileset(entry, folder) for entry in maps[0]["tilesets"]]
    return [_tiled_map(each, tilesets, folder) for each in maps]


def _tiled_tileset(entry: Document, folder: Path) -> Document:
    """Embed a tileset, since a game may not be able to read its file."""
    if "source" not in entry:
        return entry
    with tiled.reading(Path(os.path.normpath(folder / entry["source"]))) as tileset:
        for owner in (tileset, *tileset.get("tiles", ())):
            if "image" in owner:
                owner["image"] = _beside(entry["source"], owner["image"])
        return tileset | entry


def _beside(file: str, path: str) -> str:
    return Path(os.path.normpath(Path(file).parent / path)).as_posix()


def _tiled_map(document: Document, tilesets: list[Document], folder: Path) -> FlatMap:
    flat = FlatMap((document["tilewidth"], document["tileheight"]), tilesets, {}, [])
    for index, (layer, is_shown, offset) in enumerate(_leaves(document, np.zeros(2))):
        if "data" in layer:
            kind = "tiles" if is_shown else "hidden"
            flat.layers[FlatLayer((index,), layer["name"], kind)] = np.array(layer["data"])
        flat.objects.extend(
            _moved(_tiled_object(each, tilesets, folder), offset) | {"layer": layer["name"]}
            for each in layer.get("objects", ())
        )
    return flat


def into_tiled(document: Document, layers: Sequence[Document], objects: Sequence[Document]) -> None:
    """Put a flat map's tiles and objects in place of those of a Tiled map with the same layers."""
    tiles, unplaced = (each["tiles"] for each in layers), list(objects)
    for layer, _, offset in _leaves(document, np.zeros(2)):
        if "data" in layer:
            layer["data"] = next(tiles, layer["data"])
        if "objects" in layer:
            own = [each for each in unplaced if each["layer"] == layer["name"]]
            unplaced = [each for each in unplaced if each["layer"] != layer["name"]]
            layer["objects"] = [_as_saved(_moved(each, -offset)) for each in own]


def _as_saved(thing: Document) -> Document:
    kept = {key: value for key, value in thing.items() if key not in {"class", "layer"}}
    return kept | {"type": thing["class"], "properties": tmx.as_properties(thing["properties"])}


def _moved(thing: Document, offset: Pair) -> Document:
    x, y = (tiled.pair(thing, "x", "y") + offset).tolist()
    return thing | {"x": x, "y": y}


def _leaves(
    group: Document, offset: Pair, is_shown: bool = True
) -> Iterator[tuple[Document, bool, Pair]]:
    """Yield each layer that is no group, whether it shows, and its offset from the map."""
    for layer in group["layers"]:
        shows = is_shown and tiled.is_shown(layer)
        moved = offset + tiled.pair(layer, "offsetx", "offsety")
        yield from _leaves(layer, moved, shows) if "layers" in layer else [(layer, shows, moved)]


def _tiled_object(own: Document, tilesets: list[Document], folder: Path) -> Document:
    """Return an object with what it inherits from its template and its tile."""
    base: Document = {}
    if source := own.pop("template", None):
        with tiled.reading(Path(os.path.normpath(folder / source))) as template:
            base = template["object"]
            if gid := base.pop("gid", 0):
                file = _beside(source, template["tileset"]["source"])
                for each in (each for each in tilesets if each.get("source") == file):
                    base["gid"] = gid - template["tileset"]["firstgid"] + each["firstgid"]
    merged = base | {key: value for key, value in own.items() if value != ""}
    tile = _tile_of(merged.get("gid", 0) & WITHOUT_FLIPS, tilesets)
    listed = (each for owner in (tile, base, own) for each in owner.get("properties", ()))
    return {key: value for key, value in merged.items() if key != "type"} | {
        "class": tiled.class_name(merged) or tiled.class_name(tile),
        "properties": {each["name"]: each.get("value") for each in listed},
    }


def _tile_of(gid: int, tilesets: list[Document]) -> Document:
    entries = (
        tile
        for tileset in tilesets
        for tile in tileset.get("tiles", ())
        if tileset["firstgid"] + tile["id"] == gid
    )
    return next(entries, {})


def from_ldtk(files: Mapping[Path, bytes], shapes: list[tuple[int, ...]]) -> list[FlatMap]:
    """Flatten the last levels of a project, given the height and width of each in cells."""
    project, *apart = map(json.loads, files.values())
    levels = (apart or ldtk.levels_of(project))[-len(shapes) :]
    definitions = project["defs"]["tilesets"]
    firsts = itertools.accumulate((d["__cWid"] * d["__cHei"] for d in definitions), initial=1)
    tilesets = {d["uid"]: _ldtk_tileset(d, n) for d, n in zip(definitions, firsts, strict=False)}
    return [_ldtk_map(each, shape, tilesets) for each, shape in zip(levels, shapes, strict=True)]


def _ldtk_tileset(definition: Document, first: int) -> Document:
    return {
        "firstgid": first,
        "name": definition["identifier"],
        "image": definition["relPath"],
        "columns": definition["__cWid"],
        "tilewidth": definition["tileGridSize"],
        "tileheight": definition["tileGridSize"],
        "margin": definition["padding"],
        "spacing": definition["spacing"],
    }


def _ldtk_map(level: Document, shape: tuple[int, ...], tilesets: dict[int, Document]) -> FlatMap:
    side = level["pxWid"] // shape[1]
    flat = FlatMap((side, side), list(tilesets.values()), {}, [])
    for index, layer in enumerate(reversed(level["layerInstances"])):
        name, kind = layer["__identifier"], "tiles" if layer["visible"] else "hidden"
        if layer["intGridCsv"] and layer["__gridSize"] == side:
            flat.layers[FlatLayer((index,), name, "values")] = np.array(layer["intGridCsv"])
        depths = np.zeros(shape, int).ravel()
        for tile in [*layer["autoLayerTiles"], *layer["gridTiles"]]:
            tileset = tilesets[layer["__tilesetDefUid"]]
            flips = _FLIPPED_ACROSS * (tile["f"] & 1) | _FLIPPED_DOWN * (tile["f"] >> 1)
            gid, (x, y) = tileset["firstgid"] + tile["t"] | flips, tile["px"]
            if x % side or y % side or not (0 <= x < level["pxWid"] and 0 <= y < level["pxHei"]):
                size = tileset["tilewidth"]  # It is in no one cell, so it is a tile object.
                box = {"x": x, "y": y + size, "width": size, "height": size, "gid": gid}
                flat.objects.append(box | {"class": "", "layer": name, "properties": {}})
                continue
            cell = y // side * shape[1] + x // side
            stacked = FlatLayer((index, int(depths[cell])), name, kind)
            flat.layers.setdefault(stacked, np.zeros_like(depths))[cell] = gid
            depths[cell] += 1
        flat.objects.extend(_entity(each) | {"layer": name} for each in layer["entityInstances"])
    return flat


def _entity(entity: Document) -> Document:
    size = entity["width"], entity["height"]
    x, y = np.subtract(entity["px"], np.multiply(entity["__pivot"], size)).tolist()
    return {
        "id": entity["iid"],
        "class": entity["__identifier"],
        "x": x,
        "y": y,
        "width": size[0],
        "height": size[1],
        "properties": ldtk.fields_of(entity),
    }
