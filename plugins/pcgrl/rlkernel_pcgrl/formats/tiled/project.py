"""A game's example maps as one Tiled project, in whose layers and art new maps are written."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL.Image import Image

import rlkernel
from rlkernel_pcgrl.arrays import Ints
from rlkernel_pcgrl.formats import names, outer_wall
from rlkernel_pcgrl.formats.canvas import Drawing
from rlkernel_pcgrl.formats.maps import TILED, Document, saved_by
from rlkernel_pcgrl.formats.tile_ids import TileIds
from rlkernel_pcgrl.formats.tiled import (
    documents,
    drawing,
    layers,
    numbering,
    overhangs,
    reading,
    shapes,
    stack,
    stamps,
    tilesets,
    tmx,
    writing,
)
from rlkernel_pcgrl.formats.tiled.catalogue import Catalogue
from rlkernel_pcgrl.formats.tiled.importing import Importer, Original, absolute, object_offset
from rlkernel_pcgrl.formats.tiled.palette import Palette
from rlkernel_pcgrl.formats.tiled.reading import Content, TiledMap
from rlkernel_pcgrl.formats.tiled.stack import Key, Stack
from rlkernel_pcgrl.formats.tiled.stamps import Saved, Stamps
from rlkernel_pcgrl.rules.artwork import Artwork, MapObject
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.selectors import Traits

_SPARE: Document = {"type": "objectgroup", "name": "game items", "draworder": "index"}
"""The layer for items that no example has, in a project that has no layer of items."""


def open_project(files: Sequence[Path], game: Game) -> "TiledProject | None":
    """Return the project, unless new maps cannot be made by copying these maps' cells."""
    maps = [reading.read(file, game, {}) for file in files]
    for each in maps:
        if obstacle := _obstacle(each, maps[0].palette):
            message = f"levels are in plain tiles, since {each.file} {obstacle}"
            warnings.warn(rlkernel.printable(message), stacklevel=1)
            return None
    return TiledProject(maps, game)


def decode(file: Path, game: Game, tile_ids: TileIds, *, sketch: bool) -> Drawing:
    """Read a map as a level, with its artwork if it is in the layers of the game's project."""
    found = reading.read(file, game, tile_ids, sketch=sketch)
    level = found.drawing
    if (has_wall := documents.properties(found.document).get(names.OUTER_WALL)) is not None:
        is_walled = has_wall.lower() == "true"
        return level._replace(map=outer_wall.remove(game, level.map)) if is_walled else level
    if sketch or tile_ids or not isinstance(game.project, TiledProject):
        return level
    return level._replace(art=game.project.artwork_of(found))


def _obstacle(found: TiledMap, first: Palette) -> str | None:
    if len({(*each.grid, each.is_isometric) for each in (found.palette, first)}) > 1:
        return "has another grid than the first example"
    moving = (content.layer.labels[0] for content in found.contents if content.moves_tiles)
    return next((f"has tiles outside their cells on the layer {name!r}" for name in moving), None)


class TiledProject:
    """The code of a tile is its global id, with its flags, in the maps that this writes."""

    suffixes = TILED

    def __init__(self, maps: Sequence[TiledMap], game: Game) -> None:
        self._game, self._first = game, maps[0].palette
        whole = [absolute(each.document, each.file.parent) for each in maps]
        self._catalogue, self._stack = Catalogue(whole), Stack(whole)
        self._stamps = Stamps(game.legend, self._first.object_grid)
        self._settings = _settings(whole[0]) | {"tilesets": self._catalogue.entries}
        self._palette = Palette(self._settings, Path(), game, {})
        tree = {"layers": self._stack.filled(lambda _: {})}
        self._layers = dict(zip(self._stack.leaves(), layers.of_map(tree, game), strict=True))
        with_areas = {key for each in maps for key, content in _contents(each) if content.areas}
        self._painted = [k for k in self._layers if k in with_areas or self._holds_tiles(k)]
        """The layer that each of an artwork's first layers is."""
        large = {key for each in maps for key, own in _contents(each) if own.overhangs is not None}
        self._overhung = [key for key in self._painted if key in large]
        """The layers with large tiles. An artwork's last layers hold the cells that those block."""
        self._sources = len(maps)
        self.examples = [
            self._artwork(*pair, n) for n, pair in enumerate(zip(maps, whole, strict=True))
        ]
        items = (each for art in self.examples for each in art.objects if each.tile is not None)
        self._item_layer: Key | None = next((each.original.layer for each in items), None)

    def _holds_tiles(self, key: Key) -> bool:
        return layers.has_tiles(self._layers[key].document)

    def artwork_of(self, found: TiledMap) -> Artwork | None:
        """Return another map's artwork, if it has no tileset or layer that the examples lack."""
        whole = absolute(found.document, found.file.parent)
        fits = all(self._has_room_for(*each) for each in _contents(found))
        if not (fits and self._catalogue.has_all_of(whole)) or _obstacle(found, self._first):
            return None
        self._sources += 1
        return self._artwork(found, whole, self._sources - 1)

    def _has_room_for(self, key: Key, content: Content) -> bool:
        if content.overhangs is not None:
            return key in self._overhung
        if content.areas:
            return key in self._painted
        return key in self._layers or key[-1][:2] == (_SPARE["type"], _SPARE["name"])

    def _artwork(self, found: TiledMap, whole: Document, source: int) -> Artwork:
        count = len(self._painted)
        codes = np.zeros((count + len(self._overhung), *found.terrain.shape), np.int64)
        importer = Importer(found, self._catalogue.renumbering(whole), source)
        objects = []
        with saved_by("Tiled", found.file):
            for key, content in _contents(found):
                layer = content.layer
                if layers.has_tiles(layer.document):
                    if self._layers[key].is_read and not layer.is_read:
                        continue  # Hidden here, its tiles would count in a map that shows it.
                    codes[self._painted.index(key)] = importer.gids(layer)
                elif content.areas:
                    self._stamp(codes[self._painted.index(key)], content, importer)
                if content.overhangs is not None:
                    blocked = overhangs.renumbered(content.overhangs, importer.renumber)
                    codes[count + self._overhung.index(key)] = blocked
                own = key if key in self._layers else None
                objects += [importer.map_object(each, layer, own) for each in content.figures]
        return Artwork(codes, found.terrain, objects)

    def _stamp(self, codes: Ints, content: Content, importer: Importer) -> None:
        for number, area in enumerate(content.areas):
            cells = area.cells[np.asarray(content.owners)[tuple(area.cells.T[::-1])] == number]
            own = area.instance if self._stamps.keeps_whole(area) else area.merged
            saved = importer.saved(own, content.layer)
            codes[cells[:, 1], cells[:, 0]] = self._stamps.codes(area, saved, cells)

    def traits(self, layer: int, code: int) -> Traits:
        if layer >= len(self._painted):
            return Traits()
        if not self._holds_tiles(key := self._painted[layer]):
            return self._stamps.traits(int(code))
        return self._layers[key].traits(self._palette.sprite(int(code)))

    def atlas_places(self, layer: int, codes: Ints) -> Ints:
        if layer >= len(self._painted):
            return overhangs.places(codes, len(self._catalogue) + len(self._stamps))
        if self._holds_tiles(self._painted[layer]):
            return self._catalogue.places(codes)
        return self._stamps.places(codes, len(self._catalogue))

    def draw(self, artwork: Artwork) -> Image:
        return drawing.draw(self.document(artwork), Path())

    def files(self, file: Path, count: int) -> list[Path]:
        return writing.series(file, count)

    def encode(
        self, artworks: Sequence[Artwork], properties: Sequence[dict[str, Any]], file: Path
    ) -> dict[Path, bytes]:
        # All the maps of a series have the same layers.
        with_spare = any(map(self._needs_spare, artworks))
        encoded = {}
        files = self.files(file, len(artworks))
        for name, artwork, added in zip(files, artworks, properties, strict=True):
            document = self.document(artwork, with_spare=with_spare)
            kept = [each for each in document.get("properties", ()) if each["name"] not in added]
            document["properties"] = [*kept, *tmx.as_properties(added)]
            relative = documents.with_paths(
                document, lambda path: writing.reference(Path(path), file.parent)
            )
            encoded[name] = documents.dump(relative, file)
        return encoded

    def document(self, artwork: Artwork, *, with_spare: bool = False) -> Document:
        """Return a map in the structure of Tiled's JSON, with absolute paths."""
        height, width = artwork.terrain.shape
        size, painted = (
            {"width": width, "height": height},
            dict(zip(self._painted, artwork.layers, strict=False)),
        )
        placed: defaultdict[Key | None, list[Saved]] = defaultdict(list)
        for each in artwork.objects:
            placed[self._layer_of(each)].append(self._placed(each))

        def content(key: Key) -> Document:
            if self._holds_tiles(key):
                return size | {"data": painted[key].ravel().tolist()}
            if (layer := self._layers[key]).document.get("type") == "imagelayer":
                return {}
            areas = self._stamps.objects(painted[key]) if key in painted else ()
            offset = object_offset(layer, self._first)
            return {"objects": [each.moved(-offset) for each in (*areas, *placed[key])]}

        filled = self._stack.filled(content)
        if with_spare or placed[None]:
            filled.append(tmx.LAYER | _SPARE | {"objects": placed[None]})
        return numbering.numbered(self._settings | size | {"layers": filled})

    def _layer_of(self, each: MapObject) -> Key | None:
        return each.original.layer if each.original else self._item_layer

    def _needs_spare(self, artwork: Artwork) -> bool:
        return any(self._layer_of(each) is None for each in artwork.objects)

    def _placed(self, each: MapObject) -> Saved:
        grid = self._first.object_grid
        original: Original | None = each.original
        if original is None:
            return stamps.made_up(self._game.legend.names[each.tile or 0]).over(each.box, grid)
        if tuple(each.box[2:]) == original.box[2:]:
            return original.saved.moved(np.subtract(each.box[:2], original.box[:2]) * grid)
        corner, size = np.reshape(each.box, (2, 2)) * grid
        stretched = shapes.stretched(original.saved.document, original.bounds * grid, corner, size)
        return original.saved._replace(document=stretched)


def _contents(found: TiledMap) -> list[tuple[Key, Content]]:
    return list(zip(stack.keys(found.document), found.contents, strict=True))


def _settings(document: Document) -> Document:
    """Return a map without its layers, or the file that Tiled would export it over."""
    kept = {
        key: value for key, value in document.items() if key not in {"layers", "editorsettings"}
    }
    kept["_elements"] = [
        each for each in kept.get("_elements", ()) if "<editorsettings" not in each
    ]
    if isinstance(kept.get("properties"), dict):
        kept["properties"] = tmx.as_properties(kept["properties"])
    versions = {"version": tilesets.VERSION, "tiledversion": f"{tilesets.VERSION}.0"}
    usual = {"type": "map", "orientation": "orthogonal", "renderorder": "right-down"}
    return usual | {"infinite": False} | kept | versions
