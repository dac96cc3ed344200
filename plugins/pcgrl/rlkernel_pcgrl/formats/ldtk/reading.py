"""Reading the levels of an LDtk project, from its IntGrid layers and its entities."""

import json
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Ints, Levels
from rlkernel_pcgrl.formats import outer_wall, scene
from rlkernel_pcgrl.formats.ldtk import names
from rlkernel_pcgrl.formats.maps import MAX_SIDE, Document, read_bytes, saved_by, tile_named
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.tiles import FREE, Legend


def decode(file: Path, game: Game, tile_ids: Mapping[str, int], *, sketch: bool) -> list[Levels]:
    """Read every level of every world. ``tile_ids`` are IntGrid values.

    A cell with no value is ``FREE`` in a sketch. Otherwise it is floor, or wall where the project
    has a value for floor and none for wall.
    """
    data = read_bytes(file)
    with saved_by("LDtk", file):
        project = _parse(data)
        if "defs" not in project and "layerInstances" in project:
            raise rlkernel.InputError("this is one level of a project; name the .ldtk file")
        reader, maps = _Reader(project["defs"], game.legend, tile_ids), []
        for world in [project, *project.get("worlds", ())]:
            for level in world["levels"]:
                if level["layerInstances"] is None:
                    level = _parse(read_bytes(file.parent / level["externalRelPath"]))
                tiles = reader.level(level)
                if not sketch:
                    tiles[tiles == FREE] = reader.empty
                maps.append(outer_wall.remove(game, tiles) if _has_our_wall(level) else tiles)
    if reader.skipped:
        skipped = ", ".join(sorted(reader.skipped))
        warnings.warn(f"{file}: these name no tile, and were skipped: {skipped}", stacklevel=1)
    return maps


def _parse(data: bytes) -> Document:
    """Parse a file without keeping its drawn tiles, which are most of it."""
    document: Document = json.loads(data, object_hook=lambda each: None if "src" in each else each)
    return document


def _has_our_wall(level: Document) -> bool:
    fields = {each["__identifier"].lower(): each["__value"] for each in level["fieldInstances"]}
    return fields.get(names.OUTER_WALL) is True


class _Reader:
    def __init__(self, definitions: Document, legend: Legend, tile_ids: Mapping[str, int]) -> None:
        self.skipped: set[str] = set()
        self._legend, self._stacked = legend, scene.stacking(legend)
        self._identifiers = names.identifiers(legend.names)
        self._entities = {each["uid"]: each for each in definitions["entities"]}
        grids = [layer for layer in definitions["layers"] if layer["__type"] == "IntGrid"]
        if not grids:
            raise rlkernel.InputError("it has no IntGrid layer, and terrain is read from those")
        self._values = {layer["uid"]: self._tiles_of_values(layer) for layer in grids}
        given = {value: legend.index(name) for name, value in tile_ids.items()}
        # They are of the first layer with a value that names a tile, or else of the very first.
        first = max(self._values.values(), key=bool)
        first |= given
        if not first:
            raise self._unknown(grids[0]["identifier"], 1)
        painted = {tile for values in self._values.values() for tile in values.values()}
        is_carved = legend.floor in painted and legend.wall not in painted
        self.empty = first.pop(0, legend.wall if is_carved else legend.floor)

    def _tile(self, *labels: str | None) -> int | None:
        """Return the tile that the first of these labels to name one does."""
        given = [label for label in labels if label]
        if (tile := tile_named(given, self._identifiers)) is not None:
            return tile
        usual = {"floor": self._legend.floor}
        usual |= dict.fromkeys(["wall", "solid", "collision"], self._legend.wall)
        index = tile_named(given, list(usual))
        return None if index is None else list(usual.values())[index]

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

    def level(self, level: Document) -> Levels:
        """Flatten a level, with ``FREE`` for empty cells. Hidden layers count, as in an engine."""
        layers = level["layerInstances"][::-1]  # LDtk lists them from the top.
        grids = [each for each in layers if self._values.get(each["layerDefUid"])]
        self.skipped |= {
            f"the layer {each['__identifier']}"
            for each in layers
            if not self._values.get(each["layerDefUid"]) and any(each["intGridCsv"])
        }
        try:
            tiles = self._terrain(grids)
            for layer in layers:
                for entity in layer["entityInstances"]:
                    self._place(entity, _offset(layer) - _offset(grids[0]), grids[0], tiles)
        except rlkernel.InputError as error:
            raise rlkernel.InputError(f"in {level['identifier']}, {error}") from None
        return tiles

    def _terrain(self, grids: list[Document]) -> Levels:
        height, width = grids[0]["__cHei"], grids[0]["__cWid"]
        if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE):
            raise rlkernel.InputError(
                f"there are {width} × {height} cells; the limit is {MAX_SIDE}"
            )
        if len({(each["__gridSize"], *_offset(each)) for each in grids}) > 1:
            listed = " and ".join(each["__identifier"] for each in grids)
            raise rlkernel.InputError(f"the layers {listed} differ in grid size or offset")
        tiles = np.full((height, width), FREE, np.int8)
        for layer in grids:
            values = np.array(layer["intGridCsv"], np.int64).reshape(height, width)
            for value in np.unique(values[values > 0]).tolist():
                if (tile := self._values[layer["layerDefUid"]].get(value)) is None:
                    raise self._unknown(layer["__identifier"], value)
                tiles[values == value] = self._stacked[tiles[values == value], tile]
        return tiles

    def _place(self, entity: Document, offset: Ints, grid: Document, tiles: Levels) -> None:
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
        cells = tiles[max(first[1], 0) : max(end[1], 0), max(first[0], 0) : max(end[0], 0)]
        if not cells.size:
            raise rlkernel.InputError(f"the entity {name} at {entity['px']} is off the map")
        cells[:] = self._stacked[cells, tile]


def _offset(layer: Document) -> Ints:
    return np.array([layer["__pxTotalOffsetX"], layer["__pxTotalOffsetY"]], int)
