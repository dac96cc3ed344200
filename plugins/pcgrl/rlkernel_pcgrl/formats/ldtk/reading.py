"""Reading the levels of an LDtk project, from what is painted in its layers and its entities."""

import collections
import functools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Flags, Ints
from rlkernel_pcgrl.formats import names, outer_wall
from rlkernel_pcgrl.formats.canvas import Canvas, Drawing
from rlkernel_pcgrl.formats.ldtk import documents, outside
from rlkernel_pcgrl.formats.ldtk.entities import Entity, cells_of, offset_of
from rlkernel_pcgrl.formats.ldtk.meanings import Meanings
from rlkernel_pcgrl.formats.ldtk.planes import Plane, Planes
from rlkernel_pcgrl.formats.maps import MAX_SIDE, Document
from rlkernel_pcgrl.formats.tile_ids import TileIds
from rlkernel_pcgrl.rules.game import Game


class Contents(NamedTuple):
    """A level in the map's cells."""

    shape: tuple[int, int]
    planes: dict[Plane, Ints]
    entities: list[Entity]


class Reader:
    """Hidden layers count, as in an engine. ``examples`` show what the project's outside is."""

    def __init__(
        self, definitions: Document, examples: Sequence[Document], game: Game, tile_ids: TileIds
    ) -> None:
        self.skipped: set[str] = set()
        self.hidden_fixtures: set[str] = set()
        self._game, self._examples = game, examples
        self._entities = {each["uid"]: each for each in definitions["entities"]}
        kinds = {layer["__type"] for layer in definitions["layers"]}
        if not ("IntGrid" in kinds or ("Tiles" in kinds and game.describes_art)):
            raise rlkernel.InputError(
                "it has no IntGrid layer; to read its Tiles layers, give the game's tiles `matches`"
            )
        self.planes = Planes(definitions)
        self.meanings = Meanings(self.planes, game, tile_ids)
        self.grid = self._grid_layer()
        """The place of the layer whose cells are the map's."""

    def _grid_layer(self) -> int:
        """Choose the coarsest IntGrid that is read, or else a layer with the usual grid."""
        sides = {
            index: layer.get("gridSize", 0)
            for index, layer in enumerate(self.planes.layers)
            if layer["__type"] in {"IntGrid", "Tiles"}
        }
        if read := [index for index in sides if self.meanings.values.get(index)]:
            return max(read, key=sides.__getitem__)
        counts = collections.Counter(sides.values())
        return max(sides, key=lambda i: (counts[sides[i]], sides[i], not self.meanings.is_art(i)))

    def level(self, level: Document, *, sketch: bool = False) -> Drawing:
        """Flatten a level. An empty cell is ``FREE`` in a sketch."""
        try:
            contents = self.contents(level)
            drawing = self.flatten(contents, contents.entities, sketch=sketch)
        except rlkernel.InputError as error:
            raise rlkernel.InputError(f"in {level['identifier']}, {error}") from None
        if documents.field(level, names.OUTER_WALL) is True:
            return drawing._replace(map=outer_wall.remove(self._game, drawing.map))
        return drawing

    def contents(self, level: Document) -> Contents:
        layers = self.planes.instances(level)
        grid = layers[self.grid]
        height, width, side = grid["__cHei"], grid["__cWid"], int(grid["__gridSize"])
        if max(height, width) > MAX_SIDE:
            raise rlkernel.InputError(
                f"the map is {width} × {height}; the limit is {MAX_SIDE} a side"
            )
        if side <= 0:
            raise ValueError("its grid has no size")
        for index, layer in enumerate(layers):
            self._check_alignment(index, layer, grid)
        entities = [
            Entity(
                each,
                self._entities[each["defUid"]],
                index,
                offset_of(layer) - offset_of(grid),
                side,
            )
            for index, layer in enumerate(layers)
            for each in layer["entityInstances"]
        ]
        return Contents((height, width), self.planes.read(level, grid), entities)

    def _check_alignment(self, index: int, layer: Document, grid: Document) -> None:
        """Refuse a layer that is read, unless each of its cells lies within one of the map's."""
        fits = grid["__gridSize"] % layer["__gridSize"] == 0
        if fits and np.array_equal(offset_of(layer), offset_of(grid)):
            return
        codes = {
            code for each in self.planes.stack(index, layer) for code in each[each > 0].tolist()
        }
        if any(self.meanings.tile(index, code) is not None for code in codes):
            raise rlkernel.InputError(
                f"the layers {grid['__identifier']} and {layer['__identifier']} "
                "differ in grid size or offset"
            )

    def flatten(
        self, contents: Contents, entities: Iterable[Entity], *, sketch: bool = False
    ) -> Drawing:
        """Return the map of a level's planes, with ``entities`` on it."""
        canvas = Canvas(self._game, *contents.shape)
        for plane in sorted(contents.planes):
            self._paint(plane, contents.planes[plane], canvas)
        if not sketch:
            if (void := self._game.legend.void) is not None:
                cells = np.argwhere(self._empty_cells(contents))[:, ::-1]
                canvas.draw(cells, np.full(len(cells), void))
            canvas.fill(self.meanings.background)
        for entity in entities:
            self._place(entity, contents.shape, canvas)
        drawing = canvas.flatten()
        self.hidden_fixtures |= canvas.hidden_fixtures
        return drawing

    def _paint(self, plane: Plane, codes: Ints, canvas: Canvas) -> None:
        name, values = self.planes.layers[plane.layer]["identifier"], self.meanings.values
        for code in np.unique(codes[codes > 0]).tolist():
            if (tile := self.meanings.tile(plane.layer, code)) is not None:
                cells = np.argwhere(codes == code)[:, ::-1]
                canvas.draw(cells, np.full(len(cells), tile))
                if tile in self._game.legend.solid and names.is_collision([name]):
                    canvas.block(cells)
            elif plane.layer in values and not self._game.describes_art:
                if values[plane.layer]:
                    raise self.meanings.unknown(plane.layer, code)
                self.skipped.add(f"the layer {name}")

    def _place(self, entity: Entity, shape: tuple[int, int], canvas: Canvas) -> None:
        name = f"the entity {entity.saved['__identifier']}"
        if (tile := self.meanings.entity_tile(entity)) is None:
            self.skipped |= set() if self._game.describes_art else {name}
        elif len(cells := cells_of(self.meanings.cover(entity, tile), shape)):
            canvas.draw(cells, np.full(len(cells), tile), is_object=True)
        else:
            raise rlkernel.InputError(f"{name} at {entity.saved['px']} is off the map")

    def _empty_cells(self, contents: Contents) -> Flags:
        """Return the cells with no value, and with the project's backdrop or else with no tile."""
        is_open, top = self._surface(contents)
        return is_open & np.isin(top, self._backdrop or [0])

    def _surface(self, contents: Contents) -> tuple[Flags, Ints]:
        """Return the cells in which nothing stands for a tile or is a value, and each top tile."""
        is_open, top = np.ones(contents.shape, bool), np.zeros(contents.shape, np.int64)
        for plane, codes in sorted(contents.planes.items()):
            if self.meanings.values.get(plane.layer):
                is_open &= codes == 0
            elif self.planes.kind(plane) == "Tiles" and not self.meanings.is_art(plane.layer):
                top = np.where(codes > 0, codes, top)
                found = np.unique(codes[codes > 0]).tolist()
                read = [code for code in found if self.meanings.tile(plane.layer, code) is not None]
                is_open &= ~np.isin(codes, read)
        return is_open, top

    @functools.cached_property
    def _backdrop(self) -> list[int]:
        maps = []
        for contents in map(self.contents, self._examples):
            has_entity = np.zeros(contents.shape, bool)
            for entity in contents.entities:
                x, y = cells_of((*entity.cell, 1, 1), contents.shape).T
                has_entity[y, x] = True
            maps.append((*self._surface(contents), has_entity))
        return outside.backdrop(maps)
