"""Mapping between a Tiled tileset's ids and a game's tiles."""

import re
from collections.abc import Mapping
from pathlib import Path

import attrs

import rlkernel
from rlkernel_pcgrl.formats import picture
from rlkernel_pcgrl.formats.tiled import documents
from rlkernel_pcgrl.formats.tiled.documents import Document
from rlkernel_pcgrl.rules.tiles import Legend

VERSION = "1.10"


@attrs.frozen
class Tileset:
    file: Path
    tile_size: tuple[int, int]
    ids: list[int]
    """The id of each of the game's tiles."""


def parse_ids(text: str) -> dict[str, int]:
    """Parse tile ids such as ``floor=0,wall=17``."""
    pairs = [re.fullmatch(r"\s*(.+?)\s*=\s*(\d{1,8})\s*", part) for part in text.split(",")]
    if not all(pairs):
        raise rlkernel.InputError(f"tile ids are written as floor=0,wall=17; got {text!r}")
    return {pair[1]: int(pair[2]) for pair in pairs if pair}


def by_id(tile_ids: Mapping[str, int], legend: Legend) -> dict[int, int]:
    """Return the game's tile for each of the ids that a user has named."""
    if len(set(tile_ids.values())) < len(tile_ids):
        raise rlkernel.InputError("two tiles have the same tile id")
    return {number: legend.index(name) for name, number in tile_ids.items()}


def class_of(document: Document, legend: Legend) -> int | None:
    """Return the tile that a tile's or an object's Class names. Only Tiled 1.9 saves `class`."""
    name = rlkernel.fold_name(document.get("type") or document.get("class", ""))
    names = list(map(rlkernel.fold_name, legend.names))
    return names.index(name) if name in names else None


def by_class(tileset: Document, legend: Legend) -> dict[int, int]:
    """Return the game's tile for each id whose Class is a tile's name."""
    classes = {int(tile["id"]): class_of(tile, legend) for tile in tileset.get("tiles", ())}
    return {number: tile for number, tile in classes.items() if tile is not None}


def load(file: Path, tile_ids: Mapping[str, int], legend: Legend, needed: int) -> Tileset:
    """Load a user's tileset, which must have an id for each of the first ``needed`` tiles."""
    named = by_id(tile_ids, legend)
    with documents.reading(file) as tileset:
        listed = {int(tile["id"]) for tile in tileset.get("tiles", ())}
        if beyond := [n for n in named if n >= int(tileset["tilecount"]) and n not in listed]:
            raise rlkernel.InputError(f"there is no tile with the id {beyond[0]}")
        classed = reversed(by_class(tileset, legend).items())
        ids = {tile: number for number, tile in classed if number not in named}
        ids |= {tile: number for number, tile in named.items()}
        if missing := [legend.names[tile] for tile in range(needed) if tile not in ids]:
            raise rlkernel.InputError(
                f"no tile stands for {', '.join(missing)}; "
                f"set a tile's Class to that name, or pass --tile-ids {missing[0]}=ID"
            )
        size = int(tileset["tilewidth"]), int(tileset["tileheight"])
    return Tileset(file, size, [ids[tile] for tile in range(needed)])


def builtin(file: Path, legend: Legend) -> tuple[Tileset, dict[Path, bytes]]:
    """Return the built-in tileset, and the content of its two files."""
    image, side = file.with_suffix(".png"), picture.SIDE
    document = {
        "type": "tileset",
        "version": VERSION,
        "name": file.stem,
        "tilewidth": side,
        "tileheight": side,
        "tilecount": len(legend),
        "columns": len(legend),
        "image": image.name,
        "imagewidth": side * len(legend),
        "imageheight": side,
        "tiles": [{"id": index, "type": name} for index, name in enumerate(legend.names)],
    }
    files = {file: documents.to_xml(document), image: picture.png(picture.strip(legend))}
    return Tileset(file, (side, side), list(range(len(legend)))), files
