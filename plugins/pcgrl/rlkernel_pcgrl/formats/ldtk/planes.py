"""What is painted in a level's layers, as arrays with one code for each cell."""

import collections
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from rlkernel_pcgrl.arrays import Ints
from rlkernel_pcgrl.formats.ldtk.tilesets import Tileset, tilesets_of
from rlkernel_pcgrl.formats.maps import Document

_FLIPS = 4


class Plane(NamedTuple):
    """One of a layer's arrays. It has several if it stacks tiles, or its grid is the finer."""

    layer: int
    """The layer's place, from the bottom."""
    depth: int = 0
    """The place in a stack of tiles, from the bottom."""
    row: int = 0
    column: int = 0
    """With ``row``, which of a finer grid's cells within each of the map's."""


class Painted(NamedTuple):
    tileset: Tileset
    tile: int
    flips: int


class Planes:
    """Converts between layers and planes. A code is an IntGrid value, or a numbered ``Painted``."""

    def __init__(self, definitions: Document) -> None:
        self.layers: list[Document] = definitions["layers"][::-1]  # LDtk lists them from the top.
        self._tilesets = list(tilesets_of(definitions).values())
        self._numbers = {each.definition["uid"]: n for n, each in enumerate(self._tilesets)}

    def kind(self, plane: Plane) -> str:
        return str(self.layers[plane.layer]["__type"])

    def painted(self, code: int) -> Painted:
        number, flips = divmod(code - 1, _FLIPS)
        tile, tileset = divmod(number, len(self._tilesets))
        return Painted(self._tilesets[tileset], tile, flips)

    def instances(self, level: Document) -> list[Document]:
        """Return a level's layers, from the bottom."""
        by_uid = {each["layerDefUid"]: each for each in level["layerInstances"]}
        return [by_uid[layer["uid"]] for layer in self.layers]

    def read(self, level: Document, grid: Document) -> dict[Plane, Ints]:
        """Return the planes that hold anything, in the cells of the layer ``grid``.

        A layer whose cells do not fit evenly into those has none.
        """
        planes, height, width = {}, grid["__cHei"], grid["__cWid"]
        for index, instance in enumerate(self.instances(level)):
            parts, rest = divmod(grid["__gridSize"], instance["__gridSize"])
            for depth, codes in enumerate([] if rest else self.stack(index, instance)):
                whole = np.zeros((height * parts, width * parts), np.int64)
                whole[: codes.shape[0], : codes.shape[1]] = codes
                for row, column in np.ndindex(parts, parts):
                    planes[Plane(index, depth, row, column)] = whole[row::parts, column::parts]
        return {plane: codes for plane, codes in planes.items() if codes.any()}

    def stack(self, layer: int, instance: Document) -> list[Ints]:
        """Return a layer's codes in its own cells: an array for each depth, from the bottom."""
        shape, kind = (instance["__cHei"], instance["__cWid"]), self.layers[layer]["__type"]
        if kind == "IntGrid":
            return [np.array(instance["intGridCsv"], np.int64).reshape(shape)]
        stack: list[Ints] = []
        if kind != "Tiles" or (tileset := self._numbers.get(instance["__tilesetDefUid"])) is None:
            return stack
        depths = collections.Counter[tuple[int, int]]()
        for each in instance["gridTiles"]:
            x, y = (pixels // instance["__gridSize"] for pixels in each["px"])
            if 0 <= y < shape[0] and 0 <= x < shape[1]:
                if depths[y, x] == len(stack):
                    stack.append(np.zeros(shape, np.int64))
                number = each["t"] * len(self._tilesets) + tileset
                stack[depths[y, x]][y, x] = 1 + number * _FLIPS + each["f"]
                depths[y, x] += 1
        return stack

    def write(self, planes: Mapping[Plane, Ints], level: Document, side: int) -> None:
        """Paint planes, whose cells have ``side`` pixels, in a level's empty layers."""
        for index, instance in enumerate(self.instances(level)):
            own = {plane: codes for plane, codes in planes.items() if plane.layer == index}
            depth, parts = (
                max((p.depth + 1 for p in own), default=1),
                side // instance["__gridSize"],
            )
            stack = np.zeros((instance["__cHei"], instance["__cWid"], depth), np.int64)
            for plane, codes in own.items():
                stack[plane.row :: parts, plane.column :: parts, plane.depth] = codes
            if instance["__type"] == "IntGrid":
                instance["intGridCsv"] = stack.ravel().tolist()
            elif stack.any():
                self._write_tiles(stack, self.layers[index], instance)

    def _write_tiles(self, stack: Ints, layer: Document, instance: Document) -> None:
        """A layer has one tileset, so it takes that of most of its tiles."""
        tiles = list(map(self.painted, stack[stack > 0].tolist()))
        ((tileset, _),) = collections.Counter(each.tileset for each in tiles).most_common(1)
        uid, side = tileset.definition["uid"], instance["__gridSize"]
        instance["overrideTilesetUid"] = None if uid == layer["tilesetDefUid"] else uid
        instance["__tilesetDefUid"] = uid
        instance["__tilesetRelPath"] = tileset.definition["relPath"]
        instance["gridTiles"] = [
            tileset.instance(tile, x * side, y * side, flips) | {"d": [y * stack.shape[1] + x]}
            for (y, x, _), (_, tile, flips) in zip(np.argwhere(stack).tolist(), tiles, strict=True)
        ]
