"""Mapping between a Tiled tileset's ids and a game's tiles."""

from collections.abc import Collection
from pathlib import Path

import attrs
import numpy as np
from numpy.typing import ArrayLike

import rlkernel
from rlkernel_pcgrl.formats import art, picture
from rlkernel_pcgrl.formats.maps import Document
from rlkernel_pcgrl.formats.tile_ids import TileIds, by_id
from rlkernel_pcgrl.formats.tiled import documents, wang
from rlkernel_pcgrl.formats.tiled.documents import Pair
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.tiles import Legend

VERSION = "1.10"
TILE_IDS = "tile_ids"
"""The map's property that has the ids which it was written with."""

_ANCHORS = {
    row + column or "center": (x, y)
    for row, y in [("top", 0.0), ("", 0.5), ("bottom", 1.0)]
    for column, x in [("left", 0.0), ("", 0.5), ("right", 1.0)]
} | {"unspecified": (0.0, 1.0)}


@attrs.frozen(eq=False)
class Tileset:
    file: Path
    tile_size: tuple[int, int]
    ids: dict[int, int]
    """The id of each of the game's tiles that it has."""
    sizes: dict[int, Pair]
    """The size of each one's picture."""
    anchor: Pair
    """The point by which an object is placed, as shares of its size."""
    wang_sets: list[wang.WangSet]


def by_class(tileset: Document, legend: Legend) -> dict[int, int]:
    """Return the game's tile for each id whose Class is a tile's name."""
    classes = {int(each["id"]): documents.class_name(each) for each in tileset.get("tiles", ())}
    return {n: tile for n, name in classes.items() if (tile := legend.find(name)) is not None}


def entries(tileset: Document) -> dict[int, Document]:
    """Return what a tileset says of each tile that it lists, by id."""
    return {int(tile["id"]): tile for tile in tileset.get("tiles", ())}


def columns_and_count(tileset: Document) -> tuple[int, int]:
    """Return the width in tiles of a tileset's picture, or 0, and how many ids it takes up."""
    count = max(int(tileset.get("tilecount", 0)), max(entries(tileset), default=-1) + 1)
    if not tileset.get("image"):
        return 0, count
    spacing, margin = (int(tileset.get(key, 0)) for key in ("spacing", "margin"))
    room = documents.pair(tileset, "imagewidth", "imageheight") - margin + spacing
    step = documents.pair(tileset, "tilewidth", "tileheight", 1) + spacing
    columns, rows = (room // step.clip(1)).clip(0).astype(int).tolist()
    return int(tileset.get("columns", 0)) or columns, max(count, columns * rows)


def size_of(tileset: Document, entry: Document, default: ArrayLike) -> Pair:
    """Return the size of a tile's picture. In a collection of images, each has its own."""
    size = documents.pair(tileset, "tilewidth", "tileheight", default)
    size = documents.pair(entry, "imagewidth", "imageheight", size)
    size = documents.pair(entry, "width", "height", size)
    return np.where(size > 0, size, default)


def anchor_of(tileset: Document) -> Pair:
    if (alignment := tileset.get("objectalignment", "unspecified")) not in _ANCHORS:
        raise rlkernel.InputError(f"Tiled has no objectalignment {alignment!r}")
    return np.array(_ANCHORS[alignment])


def load(
    file: Path,
    tile_ids: TileIds,
    legend: Legend,
    needed: Collection[int],
    *,
    with_wang_sets: bool,
) -> Tileset:
    """Load a user's tileset, which must have an id for each of the ``needed`` tiles."""
    named = by_id(tile_ids, legend)
    with documents.reading(file) as tileset:
        listed = {int(tile["id"]) for tile in tileset.get("tiles", ())}
        if beyond := [n for n in named if n >= int(tileset["tilecount"]) and n not in listed]:
            raise rlkernel.InputError(f"there is no tile with the id {beyond[0]}")
        known = by_class(tileset, legend) | named
        sets = wang.read(tileset, known, legend)
        plain = _plain_pieces(sets)
        classed = {tile: number for number, tile in reversed(known.items())}
        ids = classed | plain if with_wang_sets else plain | classed
        ids |= {tile: number for number, tile in reversed(named.items())}
        if missing := [legend.names[tile] for tile in sorted(needed) if tile not in ids]:
            raise rlkernel.InputError(
                f"no tile stands for {', '.join(missing)}; "
                f"set a tile's Class to that name, or pass --tile-ids {missing[0]}=ID"
            )
        return _describe(file, tileset, ids, sets if with_wang_sets else [])


def _plain_pieces(sets: list[wang.WangSet]) -> dict[int, int]:
    """Return for each tile the likeliest of its pieces that have the most sides of it."""
    ranked = sorted(
        (piece.sides[wang.PLACES[each.kind]].count(piece.tile), piece.probability, -piece.id, piece)
        for each in sets
        for piece in each.pieces
        if piece.tile >= 0 and not piece.is_flipped
    )
    return {piece.tile: piece.id for *_, piece in ranked}


def _describe(
    file: Path, tileset: Document, ids: dict[int, int], sets: list[wang.WangSet]
) -> Tileset:
    grid = int(tileset["tilewidth"]), int(tileset["tileheight"])
    listed = entries(tileset)
    sizes = {tile: size_of(tileset, listed.get(id_, {}), grid) for tile, id_ in ids.items()}
    return Tileset(file, grid, ids, sizes, anchor_of(tileset), sets)


def builtin(file: Path, game: Game, *, clear_items: bool) -> tuple[Tileset, dict[Path, bytes]]:
    """Return the built-in tileset, and the content of its two files."""
    image, side, legend = file.with_suffix(".png"), art.SIDE, game.legend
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
    sprites = art.on_floor(game, clear_items=clear_items)
    files = {file: documents.dump(document, file), image: picture.strip(sprites)}
    return _describe(file, document, {tile: tile for tile in range(len(legend))}, []), files
