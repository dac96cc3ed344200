"""A game's examples as an LDtk project, to which new levels are added."""

import functools
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL.Image import Image

import rlkernel
from rlkernel_pcgrl.arrays import Ints
from rlkernel_pcgrl.formats.ldtk import copying, documents
from rlkernel_pcgrl.formats.ldtk.drawing import Renderer
from rlkernel_pcgrl.formats.ldtk.entities import Box, Entity, cells_of
from rlkernel_pcgrl.formats.ldtk.levels import LevelBuilder, NewLevel, Placed
from rlkernel_pcgrl.formats.ldtk.planes import Plane
from rlkernel_pcgrl.formats.ldtk.reading import Contents, Reader
from rlkernel_pcgrl.formats.maps import Document, saved_by
from rlkernel_pcgrl.rules.artwork import Artwork, MapObject
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.selectors import Traits

_FLIPS = 4


class _Piece(NamedTuple):
    """A cell of an entity that stands for terrain."""

    entity: Entity
    box: Box
    right: int
    down: int
    """With ``right``, where it is in ``box``. The cells of a resizable one are all alike."""


class LdtkProject:
    """``document`` is what ``file`` holds. ``levels`` are the examples, in its definitions."""

    suffixes = (".ldtk",)

    def __init__(
        self, file: Path, document: Document, levels: Sequence[Document], game: Game
    ) -> None:
        self.file, self.document = file.absolute(), document
        self._levels, self._game = levels, game
        self._pieces: list[_Piece] = []
        self._piece_codes: dict[object, int] = {}
        self._reader = Reader(document["defs"], levels, game, {})
        contents = list(map(self._reader.contents, levels))
        painted = [each.planes | self._terrain_entities(each) for each in contents]
        self._planes = sorted({Plane(self._reader.grid)}.union(*painted))
        self.examples = list(map(self._artwork, contents, painted))

    def artwork_of(self, level: Document) -> Artwork | None:
        """Return the art of another level, unless it is painted where no example is."""
        contents = self._reader.contents(level)
        painted = contents.planes | self._terrain_entities(contents)
        return self._artwork(contents, painted) if painted.keys() <= set(self._planes) else None

    def _is_terrain(self, entity: Entity) -> bool:
        return self._reader.meanings.entity_tile(entity) not in {None, *self._game.items}

    def _terrain_entities(self, contents: Contents) -> dict[Plane, Ints]:
        """Paint the entities that stand for terrain, as the numbers of their pieces."""
        planes: dict[Plane, Ints] = {}
        meanings = self._reader.meanings
        for entity in contents.entities:
            if (tile := meanings.entity_tile(entity)) is None or tile in self._game.items:
                continue
            box, kind = meanings.cover(entity, tile), entity.definition["uid"]
            fields = repr(documents.fields_of(entity.saved))
            codes = planes.setdefault(Plane(entity.layer, kind), np.zeros(contents.shape, np.int64))
            for x, y in cells_of(box, contents.shape).tolist():
                right, down = np.where(entity.resizable, 0, [x - box[0], y - box[1]]).tolist()
                if (key := (kind, fields, right, down)) not in self._piece_codes:
                    self._pieces.append(_Piece(entity, box, right, down))
                    self._piece_codes[key] = len(self._pieces)
                codes[y, x] = self._piece_codes[key]
        return planes

    def _artwork(self, contents: Contents, painted: dict[Plane, Ints]) -> Artwork:
        empty = np.zeros(contents.shape, np.int64)
        terrain = self._reader.flatten(contents, filter(self._is_terrain, contents.entities)).map
        things = [each for each in contents.entities if not self._is_terrain(each)]
        objects = [each for entity in things for each in self._objects(entity, contents.shape)]
        return Artwork(np.array([painted.get(p, empty) for p in self._planes]), terrain, objects)

    def _objects(self, entity: Entity, shape: tuple[int, int]) -> list[MapObject]:
        meanings, box = self._reader.meanings, entity.box()
        tile, traits = meanings.entity_tile(entity), meanings.entity_traits(entity)
        x, y = np.clip(entity.cell, 0, [shape[1] - 1, shape[0] - 1]).tolist()
        if tile is None:
            return [MapObject((x, y), box, tile, (entity, box), traits)]
        cover = meanings.cover(entity, tile)
        cells = [(x, y) for x, y in cells_of(cover, shape).tolist()]
        if tile in self._game.legend.locks:
            return [MapObject(cells[0], cover, tile, (entity, cover), traits)]
        if cover[2:] == (1, 1):
            return [MapObject(cells[0], box, tile, (entity, box), traits)]
        return [MapObject(cell, (*cell, 1, 1), tile, (entity, cover), traits) for cell in cells]

    def traits(self, layer: int, code: int) -> Traits:
        plane, meanings = self._planes[layer], self._reader.meanings
        if self._reader.planes.kind(plane) == "Entities":
            return meanings.entity_traits(self._pieces[code - 1].entity)
        return meanings.traits(plane.layer, code)

    def atlas_places(self, layer: int, codes: Ints) -> Ints:
        places, planes = np.full((len(codes), 3), -1), self._reader.planes
        if planes.kind(self._planes[layer]) == "Tiles":
            for code in np.unique(codes[codes > 0]).tolist():
                tileset, tile, flips = planes.painted(code)
                column, row = tileset.place(tile)
                places[codes == code] = (
                    tileset.definition["uid"] * _FLIPS + flips,
                    tileset.columns - 1 - column if flips & 1 else column,
                    tileset.rows - 1 - row if flips & 2 else row,
                )
        return places

    def draw(self, artwork: Artwork) -> Image:
        with saved_by("LDtk", self.file):
            return self._renderer.draw(self._builder.build(self._new_level(artwork), {}))

    def encode(
        self, artworks: Sequence[Artwork], properties: Sequence[dict[str, Any]], file: Path
    ) -> dict[Path, bytes]:
        with saved_by("LDtk", self.file):
            levels = list(map(self._builder.build, map(self._new_level, artworks), properties))
            project = documents.load(self.file, auto_tiles=True)
            return copying.encode(project, levels, self.file, file)

    def files(self, file: Path, count: int) -> list[Path]:
        return copying.files(self.document, count, file)

    @functools.cached_property
    def _builder(self) -> LevelBuilder:
        return LevelBuilder(self.document["defs"], self._reader.grid, self._game)

    @functools.cached_property
    def _renderer(self) -> Renderer:
        return Renderer(self.document["defs"], self.file.parent)

    def _new_level(self, artwork: Artwork) -> NewLevel:
        planes, placed = {}, [each for thing in artwork.objects for each in self._placed(thing)]
        for plane, codes in zip(self._planes, artwork.layers, strict=True):
            if self._reader.planes.kind(plane) == "Entities":
                placed += self._joined(codes)
            else:
                planes[plane] = codes
        # It takes its fields and its layers' settings from the example of the nearest size.
        gaps = [np.abs(np.subtract(e.terrain.shape, artwork.terrain.shape)) for e in self.examples]
        return NewLevel(self._levels[np.sum(gaps, 1).argmin()], artwork.terrain, planes, placed)

    def _placed(self, thing: MapObject) -> list[Placed]:
        """Return an object's entity. A wide door is several, if its entity cannot be resized."""
        if thing.original is None and thing.tile is not None:
            raise rlkernel.InputError(
                f"no level has an entity for the {self._game.legend.names[thing.tile]}; "
                "place one to copy, or set style: {art: false}"
            )
        entity, was = thing.original
        left, top, *size = thing.box
        repeats = ~np.array(entity.resizable) & (np.mod(size, was[2:]) == 0)
        width, height = np.where(repeats, was[2:], size).tolist()
        corners = itertools.product(range(0, size[0], width), range(0, size[1], height))
        return [Placed(entity, was, (left + x, top + y, width, height)) for x, y in corners]

    def _joined(self, codes: Ints) -> list[Placed]:
        """Return the entities that a plane of pieces makes, each as large as it can be."""
        placed, left = [], codes.copy()
        for y, x in np.argwhere(codes).tolist():
            if not (code := left[y, x]):
                continue
            entity, box, right, down = self._pieces[code - 1]
            if right or down:
                continue
            (wide, tall), (width, height) = entity.resizable, box[2:]
            if wide:
                width = int(np.cumprod(left[y, x:] == code).sum())
            if tall:
                rows = left[y:, x : x + (width if wide else 1)] == code
                height = int(np.cumprod(rows.all(1)).sum())
            left[y : y + height, x : x + width] = 0
            placed.append(Placed(entity, box, (x, y, width, height)))
        return placed
