"""Resolving a map's global tile ids to the game's tiles and their geometry."""

import bisect
import functools
from pathlib import Path

import attrs
import numpy as np

from rlkernel_pcgrl.formats import names
from rlkernel_pcgrl.formats.canvas import UNKNOWN
from rlkernel_pcgrl.formats.maps import Document
from rlkernel_pcgrl.formats.tile_ids import TileIds, by_id
from rlkernel_pcgrl.formats.tiled import documents, shapes, tilesets, wang
from rlkernel_pcgrl.formats.tiled.documents import Pair
from rlkernel_pcgrl.formats.tiled.layer_data import WITHOUT_FLIPS
from rlkernel_pcgrl.formats.tiled.shapes import Outline
from rlkernel_pcgrl.rules import items
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.selectors import Traits, is_among


@attrs.frozen(eq=False)
class Sprite:
    tile: int
    """The game's tile that its Class, its id or a Wang set names, or ``UNKNOWN``."""
    is_given: bool
    """The user gave its id, which goes before any selector."""
    traits: Traits
    collisions: list[Outline]
    """Its collision shapes, from the top left of its picture."""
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

    def is_natural(self, each: Document) -> bool:
        """Whether an object shows it at its own size."""
        return np.array_equal(self._box(each), self.size)

    def outline(self, each: Document) -> Outline:
        """Return that of an object's picture, from its position and before it is rotated."""
        centre, size = self.drawn_at(box := self._box(each))
        return shapes.rectangle(centre - size / 2 - self.anchor * box, size)

    def collisions_of(self, each: Document) -> list[Outline]:
        """Return an object's collision shapes, in the terms of ``outline``."""
        corner, _, opposite, _ = self.outline(each).points
        is_flipped = [bool(int(each["gid"]) & flag) for flag in (wang.HORIZONTAL, wang.VERTICAL)]
        start, end = np.where(is_flipped, [opposite, corner], [corner, opposite])
        scale = (end - start) / self.size
        return [shape._replace(points=start + shape.points * scale) for shape in self.collisions]

    def _box(self, each: Document) -> Pair:
        box = documents.pair(each, "width", "height")
        return np.where(box, box, self.size)


def _beside(file: Path, name: str) -> str:
    return str((file.parent / name).absolute())


class _Index:
    """What a tileset says of each id."""

    def __init__(self, tileset: Document) -> None:
        self.tileset = tileset  # It is looked up by identity, so it must live as long.
        self.entries = tilesets.entries(tileset)
        self.colours = wang.main_colours(tileset)


class Palette:
    """A map's grid, tilesets and templates. A file is opened only if something in it is used."""

    def __init__(self, document: Document, folder: Path, game: Game, tile_ids: TileIds) -> None:
        self._game, self.legend, self.folder = game, game.legend, folder
        self.map_size = np.array([int(document["width"]), int(document["height"])])
        self.grid = documents.pair(document, "tilewidth", "tileheight", 1)
        if self.grid.min() <= 0:
            raise ValueError("its tiles have no size")
        self.object_grid = documents.object_grid(document)
        self.is_isometric = document.get("orientation") == "isometric"
        self._entries = sorted(document.get("tilesets", ()), key=lambda each: int(each["firstgid"]))
        self._named = by_id(tile_ids, self.legend)
        self._is_ours = names.OUTER_WALL in documents.properties(document)
        self.is_described = game.describes_art
        """Whatever names no tile is only art."""
        self._indices: dict[int, _Index] = {}
        self._sprites: dict[tuple[int, bool], Sprite] = {}
        self._files: dict[Path, Document] = {}
        self._pieces: dict[tuple[int, bool], dict[int, tuple[wang.Kind, wang.Piece]]] = {}

    @functools.cached_property
    def one_cell_tiles(self) -> set[int]:
        """The tiles whose objects count in one cell, however large they are.

        The examples must read the same before and after they have said which tiles are items.
        """
        game, legend = self._game, self.legend
        counted = items.find(legend, [*game.statistics, *game.ways], ())
        certain = items.find(legend, game.ways, ())
        return {*certain, *(tile for tile in counted if tile in legend.passable)} - {*legend.locks}

    def choose(self, traits: Traits, named: int | None, is_box: bool = False) -> int | None:
        """Return the tile that a selector gives, or else the one that is ``named``.

        A tile with selectors is known by them alone, but for the boxes of a collision layer that
        none of them names, and in the maps that we wrote with one picture for each tile.
        """
        legend, is_known = self.legend, named not in {None, UNKNOWN}
        if (self._is_ours and is_known) or not legend.selectors:
            return named
        if (tile := legend.match(traits)) is not None:
            return tile
        if is_box and not any(is_among(each.layer, traits.layers) for each, _ in legend.selectors):
            return named
        return None if named is not None and is_known and legend.tiles[named].matches else named

    def sprite(self, gid: int, *, is_object: bool = False) -> Sprite:
        if (gid, is_object) not in self._sprites:
            self._sprites[gid, is_object] = self._find_sprite(gid, is_object)
        return self._sprites[gid, is_object]

    def _find_sprite(self, gid: int, is_object: bool) -> Sprite:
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
        if "properties" in template["object"]:
            inherited = documents.with_paths(template["object"], lambda to: _beside(source, to))
            listed = [*inherited["properties"], *own.get("properties", ())]
            merged["properties"] = list({each["name"]: each for each in listed}.values())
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
        if id(tileset) not in self._indices:
            self._indices[id(tileset)] = _Index(tileset)
        index = self._indices[id(tileset)]
        own = index.entries.get(number, {})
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
        collisions = [
            shapes.positioned(shapes.outline(each), each)
            for each in own.get("objectgroup", {}).get("objects", ())
            if shapes.has_extent(each)
        ]
        traits = Traits(
            tileset=tileset.get("name", ""),
            id=number,
            class_=documents.class_name(own),
            properties=documents.values(own),
            wang=index.colours.get(number, ()),
            collision=bool(collisions),
        )
        return Sprite(
            tile=UNKNOWN if tile is None else tile,
            is_given=is_first and number in self._named,
            traits=traits,
            collisions=collisions,
            size=tilesets.size_of(tileset, own, self.grid),
            offset=documents.pair(tileset.get("tileoffset", {}), "x", "y"),
            anchor=tilesets.anchor_of(tileset),
            fills_cell=tileset.get("tilerendersize") == "grid",
            keeps_aspect=tileset.get("fillmode") == "preserve-aspect-fit",
            corners=corners,
        )
