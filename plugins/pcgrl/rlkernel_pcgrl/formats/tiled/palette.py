"""Resolving a map's global tile ids to the game's tiles and their geometry."""

import bisect
from pathlib import Path

import attrs
import numpy as np

from rlkernel_pcgrl.formats import names
from rlkernel_pcgrl.formats.canvas import UNKNOWN
from rlkernel_pcgrl.formats.maps import Document
from rlkernel_pcgrl.formats.tile_ids import TileIds, by_id
from rlkernel_pcgrl.formats.tiled import documents, tilesets, wang
from rlkernel_pcgrl.formats.tiled.documents import Pair
from rlkernel_pcgrl.rules.tiles import Legend

WITHOUT_FLIPS = 0x0FFFFFFF


@attrs.frozen(eq=False)
class Sprite:
    tile: int
    """The game's tile, or ``UNKNOWN``."""
    size: Pair
    offset: Pair
    anchor: Pair
    """The point by which an object is placed, as shares of its size."""
    fills_cell: bool
    """On a tile layer it is drawn at the size of the map's grid."""
    keeps_aspect: bool
    corners: wang.Sides | None
    """The game's tile at each corner, clockwise from the top right, if a corner set has it."""

    def drawn_at(self, size: Pair) -> tuple[Pair, Pair]:
        """Return the picture's centre and size, once fitted to a box of ``size`` at the origin."""
        scale = size / self.size
        if self.keeps_aspect:
            scale[:] = scale.min()
        return size / 2 + self.offset * scale, self.size * scale


class Palette:
    """A map's grid, tilesets and templates. A file is opened only if something in it is used."""

    def __init__(self, document: Document, folder: Path, legend: Legend, tile_ids: TileIds) -> None:
        self.legend, self.folder = legend, folder
        self.map_size = np.array([int(document["width"]), int(document["height"])])
        self.grid = documents.pair(document, "tilewidth", "tileheight", 1)
        if self.grid.min() <= 0:
            raise ValueError("its tiles have no size")
        self.is_isometric = document.get("orientation") == "isometric"
        self._entries = sorted(document.get("tilesets", ()), key=lambda each: int(each["firstgid"]))
        self._named = by_id(tile_ids, legend)
        self._is_ours = names.OUTER_WALL in documents.properties(document)
        self._files: dict[Path, Document] = {}
        self._pieces: dict[tuple[int, bool], dict[int, tuple[wang.Kind, wang.Piece]]] = {}

    def sprite(self, gid: int, *, is_object: bool = False) -> Sprite:
        gid, flips = gid & WITHOUT_FLIPS, gid & ~WITHOUT_FLIPS
        index = bisect.bisect(self._entries, gid, key=lambda each: int(each["firstgid"])) - 1
        if index < 0:
            return self._sprite({}, gid, is_first=False)
        entry = self._entries[index]
        number = gid - int(entry["firstgid"])
        if "source" in entry:
            file = self.folder / entry["source"]
            # --tile-ids says all that a tile layer needs, but an object's alignment is in the file.
            can_do_without = index == 0 and number in self._named and not is_object
            entry = {} if can_do_without and not file.exists() else self._open(file)
        return self._sprite(entry, number, flips, is_first=index == 0)

    def resolve(self, instance: Document) -> tuple[Document, Sprite | None]:
        """Merge an object with its template, and return it with its sprite, if it has one."""
        template: Document = {"object": {}}
        if "template" in instance:
            template = self._open(source := self.folder / instance["template"])
        own = {key: value for key, value in instance.items() if value != ""}
        merged = template["object"] | own
        if "class" in own and "type" not in own:
            merged.pop("type", None)
        if not (gid := int(merged.get("gid", 0))):
            return merged, None
        if "gid" in own:
            return merged, self.sprite(gid, is_object=True)
        file = source.parent / template["tileset"]["source"]
        first = self._entries[0].get("source") if self._entries else None
        is_first = first is not None and (self.folder / first).resolve() == file.resolve()
        number = (gid & WITHOUT_FLIPS) - int(template["tileset"]["firstgid"])
        return merged, self._sprite(self._open(file), number, is_first=is_first)

    def _open(self, file: Path) -> Document:
        if file not in self._files:
            with documents.reading(file) as document:
                self._files[file] = dict(document)
        return self._files[file]

    def _wang_pieces(
        self, tileset: Document, is_first: bool
    ) -> dict[int, tuple[wang.Kind, wang.Piece]]:
        if not tileset.get("wangsets"):
            return {}
        if (key := (id(tileset), is_first)) not in self._pieces:
            known = tilesets.by_class(tileset, self.legend) | (self._named if is_first else {})
            self._pieces[key] = {
                piece.id: (each.kind, piece)
                for each in reversed(wang.read(tileset, known, self.legend))
                for piece in each.pieces
                if piece.tile != UNKNOWN
            }
        return self._pieces[key]

    def _sprite(self, tileset: Document, number: int, flips: int = 0, *, is_first: bool) -> Sprite:
        own = tilesets.entry_of(tileset, number)
        tile, corners = self.legend.find(documents.class_name(own)), None
        if is_first:
            tile = self._named.get(number, tile)
        if found := self._wang_pieces(tileset, is_first).get(number):
            kind, piece = found
            is_named, tile = tile is not None, piece.tile
            if kind == "corner":
                corners = wang.flipped(piece.shows, flips)[wang.PLACES[kind]]
                # Cells are a corner set's corners. Were a tile with any wall a wall, walls would
                # grow by a cell, and gaps would close. Our own maps have them on a dual grid.
                if not (is_named or self._is_ours) and corners[-1] != UNKNOWN:
                    tile = corners[-1]
        return Sprite(
            tile=UNKNOWN if tile is None else tile,
            size=tilesets.size_of(tileset, own, self.grid),
            offset=documents.pair(tileset.get("tileoffset", {}), "x", "y"),
            anchor=tilesets.anchor_of(tileset),
            fills_cell=tileset.get("tilerendersize") == "grid",
            keeps_aspect=tileset.get("fillmode") == "preserve-aspect-fit",
            corners=corners,
        )
