"""Reading the levels of an LDtk project, from its IntGrid layers and its entities."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Ints
from rlkernel_pcgrl.formats import names, outer_wall
from rlkernel_pcgrl.formats.canvas import Canvas, Drawing, warn_of_losses
from rlkernel_pcgrl.formats.maps import Document, read_bytes, saved_by
from rlkernel_pcgrl.formats.tile_ids import TileIds, by_id
from rlkernel_pcgrl.rules.game import Game


def decode(file: Path, game: Game, tile_ids: TileIds, *, sketch: bool) -> list[Drawing]:
    """Read every level of every world. ``tile_ids`` are IntGrid values.

    A cell with no value is ``FREE`` in a sketch. Otherwise it is floor, or wall where the project
    has a value for floor and none for wall.
    """
    data = read_bytes(file)
    with saved_by("LDtk", file):
        project = _project(data)
        reader = _Reader(project["defs"], game, tile_ids)
        maps = [reader.level(each, sketch=sketch) for each in _levels(project, file.parent)]
    warn_of_losses(file, reader.skipped, reader.hidden_fixtures)
    return maps


def recorded_game(file: Path) -> str:
    data = read_bytes(file)
    with saved_by("LDtk", file):
        found = (_fields(level).get(names.GAME) for level in _levels(_project(data), file.parent))
        return str(next(filter(None, found), ""))


def _project(data: bytes) -> Document:
    project = _parse(data)
    if "defs" not in project and "layerInstances" in project:
        raise rlkernel.InputError("this is one level of a project; name the .ldtk file")
    return project


def _levels(project: Document, folder: Path) -> Iterator[Document]:
    for world in [project, *project.get("worlds", ())]:
        for level in world["levels"]:
            is_external = level["layerInstances"] is None
            yield _parse(read_bytes(folder / level["externalRelPath"])) if is_external else level


def _parse(data: bytes) -> Document:
    """Parse a file without keeping its drawn tiles, which are most of it."""
    document: Document = json.loads(data, object_hook=lambda each: None if "src" in each else each)
    return document


def _fields(level: Document) -> Document:
    return {each["__identifier"].lower(): each["__value"] for each in level["fieldInstances"]}


class _Reader:
    def __init__(self, definitions: Document, game: Game, tile_ids: TileIds) -> None:
        self.skipped: set[str] = set()
        self.hidden_fixtures: set[str] = set()
        self._game, self._legend = game, (legend := game.legend)
        self._identifiers = names.identifiers(legend.names)
        self._entities = {each["uid"]: each for each in definitions["entities"]}
        grids = [layer for layer in definitions["layers"] if layer["__type"] == "IntGrid"]
        if not grids:
            raise rlkernel.InputError("it has no IntGrid layer, and terrain is read from those")
        self._values = {layer["uid"]: self._tiles_of_values(layer) for layer in grids}
        given = by_id(tile_ids, legend)
        # They are of the first layer with a value that names a tile, or else of the very first.
        first = max(self._values.values(), key=bool)
        first |= given
        if not first:
            raise self._unknown(grids[0]["identifier"], 1)
        painted = {tile for values in self._values.values() for tile in values.values()}
        is_carved = legend.floor in painted and legend.wall not in painted
        self._empty = first.pop(0, legend.wall if is_carved else legend.floor)

    def _tile(self, *labels: str | None) -> int | None:
        """Return the tile that the first of these labels to name one does."""
        given = [label for label in labels if label]
        return names.tile_meant(given, self._identifiers, self._legend)

    def _tiles_of_values(self, layer: Document) -> dict[int, int]:
        groups = {each["uid"]: each["identifier"] for each in layer.get("intGridValuesGroups", ())}
        values = layer["intGridValues"]
        layers_name = layer["identifier"] if len(values) == 1 else None
        tiles = {
            each["value"]: self._tile(
                each["identifier"], groups.get(each.get("groupUid")), layers_name
            )
            for each in values
        }
        return {value: tile for value, tile in tiles.items() if tile is not None}

    def _unknown(self, layer: str, value: int) -> rlkernel.InputError:
        return rlkernel.InputError(
            f"the value {value} of the layer {layer!r} is none of {', '.join(self._identifiers)}; "
            "give it or its group one of those identifiers, or name it with --tile-ids"
        )

    def level(self, level: Document, *, sketch: bool) -> Drawing:
        """Flatten a level. Hidden layers count, as in an engine."""
        layers = level["layerInstances"][::-1]  # LDtk lists them from the top.
        grids = [each for each in layers if self._values.get(each["layerDefUid"])]
        self.skipped |= {
            f"the layer {each['__identifier']}"
            for each in layers
            if not self._values.get(each["layerDefUid"]) and any(each["intGridCsv"])
        }
        try:
            canvas = self._terrain(grids)
            if not sketch:
                canvas.fill(self._empty)
            for layer in layers:
                for entity in layer["entityInstances"]:
                    self._place(entity, _offset(layer) - _offset(grids[0]), grids[0], canvas)
        except rlkernel.InputError as error:
            raise rlkernel.InputError(f"in {level['identifier']}, {error}") from None
        tiles, clashes = canvas.flatten()
        self.hidden_fixtures |= canvas.hidden_fixtures
        has_our_wall = _fields(level).get(names.OUTER_WALL) is True
        return Drawing(outer_wall.remove(self._game, tiles) if has_our_wall else tiles, clashes)

    def _terrain(self, grids: list[Document]) -> Canvas:
        height, width = grids[0]["__cHei"], grids[0]["__cWid"]
        if len({(each["__gridSize"], *_offset(each)) for each in grids}) > 1:
            listed = " and ".join(each["__identifier"] for each in grids)
            raise rlkernel.InputError(f"the layers {listed} differ in grid size or offset")
        canvas = Canvas(self._game, height, width)
        for layer in grids:
            values = np.array(layer["intGridCsv"], np.int64).reshape(height, width)
            for value in np.unique(values[values > 0]).tolist():
                if (tile := self._values[layer["layerDefUid"]].get(value)) is None:
                    raise self._unknown(layer["__identifier"], value)
                cells = np.argwhere(values == value)[:, ::-1]
                canvas.draw(cells, np.full(len(cells), tile))
                if tile in self._legend.solid and names.is_collision([layer["__identifier"]]):
                    canvas.block(cells)
        return canvas

    def _place(self, entity: Document, offset: Ints, grid: Document, canvas: Canvas) -> None:
        """Put an entity in the cell of its pivot, or in all that it covers if it can be resized."""
        name, definition = entity["__identifier"], self._entities[entity["defUid"]]
        if (tile := self._tile(name, *definition.get("tags", ()))) is None:
            self.skipped.add(f"the entity {name}")
            return
        point, pivot = np.array(entity["px"]) + offset, np.array(entity["__pivot"])
        size, side = np.array([entity["width"], entity["height"]]), int(grid["__gridSize"])
        if side <= 0:
            raise ValueError("its grid has no size")
        # A pivot on the right or bottom edge is already in the next cell.
        own = (point - (pivot == 1)) // side
        start = (point - pivot * size) / side
        first, end = np.ceil(start - 0.5), np.ceil(start + size / side - 0.5)
        covers = np.array([definition["resizableX"], definition["resizableY"]]) & (end > first)
        first, end = np.where(covers, [first, end], [own, own + 1]).astype(int)
        (left, top), (right, bottom) = np.clip([first, end], 0, [grid["__cWid"], grid["__cHei"]])
        cells = np.mgrid[left:right, top:bottom].reshape(2, -1).T
        if not cells.size:
            raise rlkernel.InputError(f"the entity {name} at {entity['px']} is off the map")
        canvas.draw(cells, np.full(len(cells), tile), is_object=True)


def _offset(layer: Document) -> Ints:
    return np.array([layer["__pxTotalOffsetX"], layer["__pxTotalOffsetY"]], int)
