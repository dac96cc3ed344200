"""The definitions of an LDtk project for a game: its tileset, layers, entities and fields."""

import itertools

import numpy as np
from PIL import Image

from rlkernel_pcgrl.formats import art, names
from rlkernel_pcgrl.formats.art import SIDE
from rlkernel_pcgrl.formats.ldtk import defaults
from rlkernel_pcgrl.formats.maps import Document
from rlkernel_pcgrl.rules.game import Game

_RESIZABLE = {"resizableX": True, "resizableY": True, "tileRenderMode": "Repeat"}


class Definitions:
    """A tile's IntGrid value is its index plus 1, since LDtk keeps 0 for an empty cell."""

    def __init__(self, game: Game, image: str) -> None:
        self.uids = itertools.count(1)
        self._names = names.identifiers(game.legend.names)
        self._colours = [_average_colour(sprite) for sprite in art.cutouts(game)]
        self.tileset = self._tileset(image)
        terrain = [tile for tile in range(len(game.legend)) if tile not in game.items]
        self.rules = {tile: self._rule(tile) for tile in terrain}
        self.entities = {tile: self._entity(tile) for tile in game.items}
        for door in game.legend.locks.keys() & self.entities.keys():
            self.entities[door] |= _RESIZABLE
        self.entity_layer = self._layer("Items", "Entities")
        self.grid_layer = self._grid_layer()
        fields = [names.OUTER_WALL, names.GAME, *(goal.statistic for goal in game.goals)]
        kinds = ["Bool", "String", *["Int"] * len(game.goals)]
        self.fields = list(map(self._field, names.identifiers(fields), kinds))

    def document(self) -> Document:
        return {
            "layers": [self.entity_layer, self.grid_layer],
            "entities": list(self.entities.values()),
            "tilesets": [self.tileset],
            "enums": [],
            "externalEnums": [],
            "levelFields": self.fields,
        }

    def _identity(self, identifier: str) -> Document:
        return {"identifier": identifier, "uid": next(self.uids)}

    def _picture(self, tile: int) -> Document:
        return {"tilesetUid": self.tileset["uid"], "x": tile * SIDE, "y": 0, "w": SIDE, "h": SIDE}

    def _tileset(self, image: str) -> Document:
        return {
            **defaults.TILESET,
            **self._identity("Tiles"),
            "relPath": image,
            "tileGridSize": SIDE,
            "__cWid": len(self._names),
            "__cHei": 1,
            "pxWid": len(self._names) * SIDE,
            "pxHei": SIDE,
        }

    def _rule(self, tile: int) -> Document:
        """Return the auto-layer rule that draws a tile's picture wherever its value is painted."""
        own = {"uid": next(self.uids), "pattern": [tile + 1], "tileRectsIds": [[tile]]}
        return defaults.RULE | own

    def _entity(self, tile: int) -> Document:
        return {
            **defaults.ENTITY,
            **self._identity(self._names[tile].capitalize()),
            "width": SIDE,
            "height": SIDE,
            "color": self._colours[tile],
            "tilesetId": self.tileset["uid"],
            "tileRect": self._picture(tile),
        }

    def _layer(self, identifier: str, kind: str) -> Document:
        own = {"__type": kind, "type": kind, "gridSize": SIDE}
        return defaults.LAYER | self._identity(identifier) | own

    def _grid_layer(self) -> Document:
        values = [
            {
                "value": tile + 1,
                "identifier": self._names[tile],
                "color": self._colours[tile],
                "tile": self._picture(tile),
                "groupUid": 0,
            }
            for tile in self.rules
        ]
        group = {"uid": next(self.uids), "name": "Tiles", "rules": list(self.rules.values())}
        return self._layer("Terrain", "IntGrid") | {
            "intGridValues": values,
            "tilesetDefUid": self.tileset["uid"],
            "autoRuleGroups": [defaults.RULE_GROUP | group],
        }

    def _field(self, identifier: str, kind: str) -> Document:
        return defaults.FIELD | self._identity(identifier) | {"__type": kind, "type": f"F_{kind}"}


def _average_colour(sprite: Image.Image) -> str:
    pixels = np.asarray(sprite).reshape(-1, 4)
    channels = np.average(pixels[:, :3], 0, weights=pixels[:, 3])
    return f"#{channels.round().astype(np.uint8).tobytes().hex().upper()}"
