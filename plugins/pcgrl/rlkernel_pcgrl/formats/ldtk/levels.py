"""Building a level in a user's own layers, after the model of one of theirs."""

import copy
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Ints, Levels
from rlkernel_pcgrl.formats.ldtk import auto_layers, fields
from rlkernel_pcgrl.formats.ldtk.entities import Box, Entity
from rlkernel_pcgrl.formats.ldtk.planes import Plane, Planes
from rlkernel_pcgrl.formats.maps import Document
from rlkernel_pcgrl.rules.game import Game

_SEEDS = 9_999_999
"""The editor's are below this."""


class Placed(NamedTuple):
    """An example's entity, which is to move from the cells ``was`` to ``box``."""

    entity: Entity
    was: Box
    box: Box


class NewLevel(NamedTuple):
    model: Document
    """The example whose fields and settings it takes."""
    terrain: Levels
    planes: Mapping[Plane, Ints]
    entities: Sequence[Placed]


class LevelBuilder:
    def __init__(self, definitions: Document, grid: int, game: Game) -> None:
        self._definitions, self._planes, self._game = definitions, Planes(definitions), game
        self._side = self._planes.layers[grid]["gridSize"]

    def build(self, new: NewLevel, properties: Mapping[str, object]) -> Document:
        """Return a level that still has its examples' ids, which ``copying`` replaces."""
        height, width = (cells * self._side for cells in new.terrain.shape)
        level: Document = new.model | {"pxWid": width, "pxHei": height, "layerInstances": []}
        level = copy.deepcopy(level)
        if (width, height) != (new.model["pxWid"], new.model["pxHei"]):
            level |= dict.fromkeys(["bgRelPath", "bgPos", "__bgPos"])
        seed = int(rlkernel.digest([new.terrain.tobytes()])[:8], 16)
        for number, layer in enumerate(new.model["layerInstances"]):
            own: Document = {key: [] for key in ("intGridCsv", "gridTiles", "entityInstances")} | {
                "__cWid": math.ceil(width / layer["__gridSize"]),
                "__cHei": math.ceil(height / layer["__gridSize"]),
                "seed": (seed + number) % _SEEDS,
            }
            level["layerInstances"].append(layer | own)
        self._planes.write(new.planes, level, self._side)
        layers = self._planes.instances(level)
        for placed in new.entities:
            layer = layers[placed.entity.layer]
            layer["entityInstances"].append(self._entity(placed, layer, new.terrain))
        fields.assign(level, properties)
        last = np.array(new.terrain.shape[::-1]) - 1
        fields.move_points(level, lambda point: np.minimum(point, last))
        auto_layers.fill(level, self._definitions)
        return level

    def _entity(self, placed: Placed, layer: Document, terrain: Levels) -> Document:
        entity, was, box = placed
        saved, side = copy.deepcopy(entity.saved) | entity.fitted(was, box), layer["__gridSize"]
        saved["__grid"] = [
            int(pixels - (pivot == 1)) // side
            for pixels, pivot in zip(saved["px"], saved["__pivot"], strict=True)
        ]
        start = np.array(saved["__grid"])
        shift = start - entity.saved["__grid"]
        fields.move_points(saved, lambda point: self._walk(start, point + shift, terrain, side))
        return saved

    def _walk(self, start: Ints, end: Ints, terrain: Levels, side: int) -> Ints:
        """Return the point nearest ``end`` that an entity can get to in a straight line.

        So a patrol stops at a wall, at the map's edge and, under gravity, at a drop.
        """
        ground = np.pad(terrain, 1, constant_values=self._game.legend.wall)
        size = np.array(terrain.shape[::-1])
        line = np.linspace(start, end, np.abs(end - start).max() + 1).round().astype(np.int64)
        x, y = np.clip(line * side // self._side, -1, size).T + 1
        is_clear = np.isin(ground[y, x], self._game.legend.passable)
        if self._game.movement.gravity and start[1] == end[1]:
            is_held = ~np.isin(ground[np.minimum(y + 1, size[1] + 1), x], self._game.legend.grounds)
            is_clear &= is_held | ~is_held[0]
        reached: Ints = line[np.cumprod(is_clear[1:]).sum()]
        return np.clip(reached, 0, size * self._side // side - 1)
