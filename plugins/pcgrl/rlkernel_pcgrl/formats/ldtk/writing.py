"""Writing levels as one LDtk project, with terrain on an IntGrid layer and items as entities."""

import itertools
import json
import math
import uuid
from collections.abc import Sequence
from pathlib import Path

import rlkernel
from rlkernel_pcgrl.arrays import Ints, Levels
from rlkernel_pcgrl.formats import names, outer_wall
from rlkernel_pcgrl.formats.art import SIDE
from rlkernel_pcgrl.formats.ldtk import defaults
from rlkernel_pcgrl.formats.ldtk.definitions import Definitions
from rlkernel_pcgrl.formats.maps import Document
from rlkernel_pcgrl.rules import scene
from rlkernel_pcgrl.rules.level import Level

MAX_CELLS = 2_500_000
"""A cell takes some 70 bytes, and a project must stay small enough to be read back."""
_GAP = 2
"""Cells between levels in the world."""


def image_of(file: Path) -> Path:
    return file.with_name(f"{file.stem}-tiles.png")


def check_size(maps: Sequence[Levels], *, wall: bool) -> None:
    cells = sum(math.prod(side + 2 * wall for side in tiles.shape) for tiles in maps)
    if cells > MAX_CELLS:
        raise rlkernel.InputError(
            f"{cells:,} cells are over the limit of {MAX_CELLS:,} for one LDtk project; "
            "write fewer levels"
        )


def encode(levels: Sequence[Level], file: Path, *, wall: bool) -> bytes:
    """Encode a project, with its levels in rows. It names ``image_of(file)`` as its tileset."""
    game, image = levels[0].game, image_of(file)
    maps = [outer_wall.add(game, level.map) if wall else level.map for level in levels]
    # The same levels get the same ids, and those of another project do not.
    identity = uuid.UUID(rlkernel.digest([file.name, *(tiles.tobytes() for tiles in maps)])[:32])
    project = _Project(Definitions(game, image.name), identity)
    height, width = (SIDE * max(tiles.shape[axis] for tiles in maps) for axis in (0, 1))
    across, digits = math.ceil(math.sqrt(len(maps) * height / width)), max(3, len(str(len(maps))))
    documents = []
    for index, (level, tiles) in enumerate(zip(levels, maps, strict=True)):
        row, column = divmod(index, across)
        corner = column * (width + _GAP * SIDE), row * (height + _GAP * SIDE)
        values = [wall, names.game_name(game), *level.stats.values()]
        name = f"Level_{index + 1:0{digits}}"
        documents.append(project.level(name, scene.split(game, tiles), corner, values))
    document = project.document(documents, width, height)
    return json.dumps(document, separators=(",", ":")).encode() + b"\n"


class _Project:
    def __init__(self, definitions: Definitions, identity: uuid.UUID) -> None:
        self._definitions = definitions
        self._iids = (str(uuid.uuid5(identity, str(number))) for number in itertools.count(1))

    def document(self, levels: Sequence[Document], width: int, height: int) -> Document:
        return {
            **defaults.PROJECT,
            "iid": next(self._iids),
            "dummyWorldIid": next(self._iids),
            "nextUid": next(self._definitions.uids),
            **dict.fromkeys(["defaultGridSize", "defaultEntityWidth", "defaultEntityHeight"], SIDE),
            **dict.fromkeys(["defaultLevelWidth", "worldGridWidth"], width),
            **dict.fromkeys(["defaultLevelHeight", "worldGridHeight"], height),
            "defs": self._definitions.document(),
            "levels": levels,
        }

    def level(
        self, name: str, parts: scene.Scene, corner: tuple[int, int], values: Sequence[object]
    ) -> Document:
        """Return a level at ``corner`` (x and y, in pixels), with a value for each field."""
        definitions, (height, width) = self._definitions, parts.terrain.shape
        uid = next(definitions.uids)
        entities = [
            self._entity(item, size, corner)
            for item, size in zip(parts.items, parts.sizes, strict=True)
        ]
        common = defaults.LAYER_INSTANCE | {"levelId": uid, "__cWid": width, "__cHei": height}
        return {
            **defaults.LEVEL,
            "identifier": name,
            "iid": next(self._iids),
            "uid": uid,
            "worldX": corner[0],
            "worldY": corner[1],
            "pxWid": width * SIDE,
            "pxHei": height * SIDE,
            "fieldInstances": list(map(_field, definitions.fields, values)),
            "layerInstances": [
                common | self._layer(definitions.entity_layer) | {"entityInstances": entities},
                common | self._layer(definitions.grid_layer) | self._grid(parts.terrain),
            ],
        }

    def _layer(self, definition: Document) -> Document:
        return {
            "__identifier": definition["identifier"],
            "__type": definition["type"],
            "__gridSize": SIDE,
            "iid": next(self._iids),
            "layerDefUid": definition["uid"],
        }

    def _grid(self, terrain: Levels) -> Document:
        """Return the IntGrid with the tiles that its rules draw, since importers run no rules."""
        rules, tileset = self._definitions.rules, self._definitions.tileset
        drawn = [
            {
                "px": [x * SIDE, y * SIDE],
                "src": [tile * SIDE, 0],
                "f": 0,
                "t": tile,
                "d": [rules[tile]["uid"], y * len(row) + x],
                "a": 1,
            }
            for y, row in enumerate(terrain.tolist())
            for x, tile in enumerate(row)
        ]
        return {
            "__tilesetDefUid": tileset["uid"],
            "__tilesetRelPath": tileset["relPath"],
            "intGridCsv": (terrain.ravel() + 1).tolist(),
            "autoLayerTiles": drawn,
        }

    def _entity(self, item: Ints, size: Ints, corner: tuple[int, int]) -> Document:
        (y, x, tile), (width, height) = item.tolist(), size.tolist()
        definition = self._definitions.entities[tile]
        return {
            "__identifier": definition["identifier"],
            "__grid": [x, y],
            "__pivot": [0, 0],
            "__tags": [],
            "__tile": definition["tileRect"],
            "__smartColor": definition["color"],
            "__worldX": corner[0] + x * SIDE,
            "__worldY": corner[1] + y * SIDE,
            "iid": next(self._iids),
            "defUid": definition["uid"],
            "px": [x * SIDE, y * SIDE],
            "width": width * SIDE,
            "height": height * SIDE,
            "fieldInstances": [],
        }


def _field(definition: Document, value: object) -> Document:
    return {
        "__identifier": definition["identifier"],
        "__type": definition["__type"],
        "__value": value,
        "__tile": None,
        "defUid": definition["uid"],
        "realEditorValues": [{"id": f"V_{definition['__type']}", "params": [value]}],
    }
