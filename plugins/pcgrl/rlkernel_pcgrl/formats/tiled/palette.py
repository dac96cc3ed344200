"""Resolving a map's global tile ids to the game's tiles and their geometry."""

import bisect
from collections.abc import Mapping
from pathlib import Path

import attrs
import numpy as np

import rlkernel
from rlkernel_pcgrl.formats.tiled import documents, tilesets
from rlkernel_pcgrl.formats.tiled.documents import Document, Pair
from rlkernel_pcgrl.rules.tiles import Legend

UNKNOWN = -2
"""A tile that is none of the game's. It does no harm where another covers it."""
WITHOUT_FLIPS = 0x0FFFFFFF

_ANCHORS = {
    row + column or "center": (x, y)
    for row, y in [("top", 0.0), ("", 0.5), ("bottom", 1.0)]
    for column, x in [("left", 0.0), ("", 0.5), ("right", 1.0)]
} | {"unspecified": (0.0, 1.0)}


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

    def drawn_at(self, size: Pair) -> tuple[Pair, Pair]:
        """Return the picture's centre and size, once fitted to a box of ``size`` at the origin."""
        scale = size / self.size
        if self.keeps_aspect:
            scale[:] = scale.min()
        return size / 2 + self.offset * scale, self.size * scale


class Palette:
    """A map's tilesets and templates. A file is opened only if something in it is used."""

    def __init__(
        self, document: Document, folder: Path, legend: Legend, tile_ids: Mapping[str, int]
    ) -> None:
        self.legend, self.folder = legend, folder
        self.grid = documents.pair(document, "tilewidth", "tileheight", 1)
        if self.grid.min() <= 0:
            raise ValueError("its tiles have no size")
        self._entries = sorted(document.get("tilesets", ()), key=lambda each: int(each["firstgid"]))
        self._named = tilesets.by_id(tile_ids, legend)
        self._files: dict[Path, Document] = {}

    def sprite(self, gid: int, *, is_object: bool = False) -> Sprite:
        gid &= WITHOUT_FLIPS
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
        return self._sprite(entry, number, is_first=index == 0)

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

    def _sprite(self, tileset: Document, number: int, *, is_first: bool) -> Sprite:
        own: Document = next((t for t in tileset.get("tiles", ()) if int(t["id"]) == number), {})
        tile = tilesets.class_of(own, self.legend)
        if is_first:
            tile = self._named.get(number, tile)
        # In a collection of images, each tile has a size of its own.
        size = documents.pair(tileset, "tilewidth", "tileheight", self.grid)
        size = documents.pair(own, "imagewidth", "imageheight", size)
        size = documents.pair(own, "width", "height", size)
        if (alignment := tileset.get("objectalignment", "unspecified")) not in _ANCHORS:
            raise rlkernel.InputError(f"Tiled has no objectalignment {alignment!r}")
        return Sprite(
            tile=UNKNOWN if tile is None else tile,
            size=np.where(size > 0, size, self.grid),
            offset=documents.pair(tileset.get("tileoffset", {}), "x", "y"),
            anchor=np.array(_ANCHORS[alignment]),
            fills_cell=tileset.get("tilerendersize") == "grid",
            keeps_aspect=tileset.get("fillmode") == "preserve-aspect-fit",
        )
