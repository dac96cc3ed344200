"""Which of a game's tiles each of a project's values, tiles and entities stands for."""

import contextlib
import json

import rlkernel
from rlkernel_pcgrl.formats import names
from rlkernel_pcgrl.formats.ldtk.documents import fields_of
from rlkernel_pcgrl.formats.ldtk.entities import Box, Entity
from rlkernel_pcgrl.formats.ldtk.planes import Planes
from rlkernel_pcgrl.formats.maps import Document
from rlkernel_pcgrl.formats.tile_ids import TileIds, by_id
from rlkernel_pcgrl.rules import items
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.selectors import Traits, is_among


class Meanings:
    """The game's ``matches`` decide. A tile that has none is found by its name."""

    def __init__(self, planes: Planes, game: Game, tile_ids: TileIds) -> None:
        self._planes, self._game, self._legend = planes, game, (legend := game.legend)
        self._identifiers = names.identifiers(legend.names)
        self._possible_items = items.find(legend, [*game.statistics, *game.ways], ())
        self.values = {
            index: self._tiles_of_values(index)
            for index, layer in reversed(list(enumerate(planes.layers)))
            if layer["__type"] == "IntGrid" and not self.is_art(index)
        }
        """For each IntGrid layer, from the top, the tiles of the values that stand for one."""
        # The ids are of the first layer with a value that names a tile, or else of the very first.
        first: dict[int, int] = max(self.values.values(), key=bool, default={})
        first |= by_id(tile_ids, legend)
        if not (first or game.describes_art):
            raise self.unknown(next(iter(self.values)), 1)
        painted = {tile for values in self.values.values() for tile in values.values()}
        has_wall = legend.wall in painted or legend.tiles[legend.wall].matches
        is_carved = legend.floor in painted and not has_wall
        self.background = first.pop(0, legend.wall if is_carved else legend.floor)
        """The tile of a cell in which nothing stands for one."""

    def is_art(self, layer: int) -> bool:
        return is_among(self._game.art_layers, [self._planes.layers[layer]["identifier"]])

    def traits(self, layer: int, code: int) -> Traits:
        """Describe an IntGrid value, or a tile. A tile's tags count as properties."""
        definition = self._planes.layers[layer]
        layers = [definition["identifier"]]
        if definition["__type"] == "IntGrid":
            identifier, group = _labels(definition, code)
            return Traits(layers=layers, id=code, class_=identifier, name=group)
        tileset, tile, _ = self._planes.painted(code)
        tags = tileset.tags(tile)
        return Traits(
            layers=layers,
            tileset=tileset.definition["identifier"],
            id=tile,
            class_=next(iter(tags), ""),
            properties=dict.fromkeys(tags, True) | _properties(tileset.custom_data(tile)),
        )

    def entity_traits(self, entity: Entity) -> Traits:
        return Traits(
            layers=[self._planes.layers[entity.layer]["identifier"]],
            class_=entity.saved["__identifier"],
            properties=dict.fromkeys(entity.definition.get("tags", ()), True)
            | fields_of(entity.saved),
        )

    def tile(self, layer: int, code: int) -> int | None:
        if layer in self.values:
            return self.values[layer].get(code)
        return None if self.is_art(layer) else self._legend.match(self.traits(layer, code))

    def entity_tile(self, entity: Entity) -> int | None:
        labels = [entity.saved["__identifier"], *entity.definition.get("tags", ())]
        return None if self.is_art(entity.layer) else self._find(self.entity_traits(entity), labels)

    def cover(self, entity: Entity, tile: int) -> Box:
        """Return the cells in which an entity counts as its tile."""
        if not self._game.describes_art:
            return entity.box(entity.resizable)
        legend = self._legend
        is_terrain = tile not in self._possible_items and (
            tile not in legend.grounds[1:] or legend.tiles[tile].item is False
        )
        return entity.box() if is_terrain or tile in legend.locks else (*entity.cell, 1, 1)

    def unknown(self, layer: int, value: int) -> rlkernel.InputError:
        return rlkernel.InputError(
            f"the value {value} of the layer {self._planes.layers[layer]['identifier']!r} is none "
            f"of {', '.join(self._identifiers)}; give it or its group one of those identifiers, "
            "or give a tile `matches` in the game's file"
        )

    def _tiles_of_values(self, layer: int) -> dict[int, int]:
        definition = self._planes.layers[layer]
        values = [each["value"] for each in definition["intGridValues"]]
        layers_name = definition["identifier"] if len(values) == 1 else ""
        tiles = {
            value: self._find(self.traits(layer, value), [*_labels(definition, value), layers_name])
            for value in values
        }
        return {value: tile for value, tile in tiles.items() if tile is not None}

    def _find(self, traits: Traits, labels: list[str]) -> int | None:
        if (tile := self._legend.match(traits)) is not None:
            return tile
        tile = names.tile_meant(list(filter(None, labels)), self._identifiers, self._legend)
        return None if tile is None or self._legend.tiles[tile].matches else tile


def _labels(layer: Document, value: int) -> tuple[str, str]:
    """Return the identifiers of an IntGrid value and of its group."""
    groups = {each["uid"]: each["identifier"] for each in layer.get("intGridValuesGroups", ())}
    found: Document = next((each for each in layer["intGridValues"] if each["value"] == value), {})
    return found.get("identifier") or "", groups.get(found.get("groupUid")) or ""


def _properties(custom_data: str) -> Document:
    """Read a tile's custom data: a JSON object, or else words."""
    with contextlib.suppress(ValueError):
        if isinstance(properties := json.loads(custom_data), dict):
            return properties
    return dict.fromkeys(custom_data.split(), True)
