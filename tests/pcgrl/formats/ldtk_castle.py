"""A model-made LDtk project like a user's, with walls, a painted outside, rules and fields."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

from rlkernel_pcgrl.formats.ldtk import auto_layers, defaults

SIDE, COLUMNS = 8, 4
BLACK, RUG, CUP, BRICK, STONE = 0, 1, 2, 4, 8
TILES, THINGS, WALLS, PAINT, GROUND = 1, 2, 3, 4, 5
ROOMS = """\
------------
-##########-
-#P.r.A...#-
-#.a..A.g.#-
-#b.i.#SS.#-
-##########-
------------"""
GAME = """\
size: 12x7
examples: art/castle.ldtk
tiles:
  floor: {symbol: "."}
  wall: {symbol: "#", passable: false}
  void: {symbol: "-", passable: false, matches: {empty: true}}
  rubble: {symbol: S, passable: false}
  player: {symbol: P}
  key: {symbol: a, matches: {class: Item, property: type=Key}}
  gate: {symbol: A, opened_by: key}
  guard: {symbol: g}
goals:
  way: {route: [player, guard], want: 1..}
"""
FIELDS = {"type": "String", "patrol": "Array<Point>", "opens": "Array<EntityRef>"}
FIELDS |= {"script": "FilePath", "way": "Int"}
KINDS = {"Player": [], "Item": ["type"], "Gate": [], "Guard": ["patrol", "script"], "Rubble": []}
KINDS |= {"Button": ["opens"]}


def colour(tile):
    return (16 * tile, 8 * tile, 0, 255)


def rule(uid, pattern, tiles, **settings):
    own = {"uid": uid, "pattern": pattern, "size": round(len(pattern) ** 0.5)}
    return defaults.RULE | own | {"tileRectsIds": tiles} | settings


def group(*rules, **settings):
    return defaults.RULE_GROUP | {"uid": 40, "name": "Rules", "rules": list(rules)} | settings


def _field_definition(name):
    kind = FIELDS[name]
    own = {"identifier": name, "uid": 20 + list(FIELDS).index(name), "__type": kind, "type": kind}
    return defaults.FIELD | own | {"isArray": kind.startswith("Array")}


def _field(name, value, text):
    own = {"__identifier": name, "__type": FIELDS[name], "__value": value, "__tile": None}
    editor = [{"id": "V_String", "params": [text]}]
    return own | {"defUid": _field_definition(name)["uid"], "realEditorValues": editor}


def _definitions():
    def layer(uid, name, kind, **own):
        named = {"uid": uid, "identifier": name, "__type": kind, "type": kind, "gridSize": SIDE}
        return defaults.LAYER | named | {"tilesetDefUid": TILES if uid != THINGS else None} | own

    wall = {"value": 1, "identifier": "walls", "color": "#FFFFFF", "tile": None, "groupUid": 0}
    tileset = {"identifier": "Castle", "uid": TILES, "relPath": "tiles.png", "tileGridSize": SIDE}
    tileset |= {"__cWid": COLUMNS, "__cHei": 3, "pxWid": COLUMNS * SIDE, "pxHei": 3 * SIDE}
    tileset |= {"enumTags": [{"enumValueId": "Soft", "tileIds": [RUG]}]}
    tileset |= {"customData": [{"tileId": CUP, "data": '{"worth": 3}'}]}
    entities = [
        defaults.ENTITY
        | {"identifier": name, "uid": uid, "width": SIDE, "height": SIDE, "color": "#00FF00"}
        | {"tilesetId": None, "tileRect": None, "exportToToc": name == "Player"}
        | dict.fromkeys(["resizableX", "resizableY"], name in {"Gate", "Rubble"})
        | {"fieldDefs": list(map(_field_definition, fields))}
        for uid, (name, fields) in enumerate(KINDS.items(), 10)
    ]
    bricks, stones = group(rule(41, [1], [[BRICK]])), group(rule(42, [-1], [[STONE]]), uid=43)
    return {
        "layers": [
            layer(THINGS, "Things", "Entities"),
            layer(WALLS, "Collisions", "IntGrid", intGridValues=[wall], autoRuleGroups=[bricks]),
            layer(PAINT, "Paint", "Tiles"),
            layer(GROUND, "Ground", "AutoLayer", autoRuleGroups=[stones])
            | {"autoSourceLayerDefUid": WALLS},
        ],
        "entities": entities,
        "tilesets": [defaults.TILESET | tileset],
        "levelFields": [_field_definition("way")],
        "enums": [],
        "externalEnums": [],
    }


def _entity(name, x, y, *fields, width=1, height=1):
    return {
        "__identifier": name,
        "defUid": 10 + list(KINDS).index(name),
        "iid": f"{name}-{x}",
        "__grid": [x, y],
        "__pivot": [0, 0],
        "__tags": [],
        "__tile": None,
        "__smartColor": "#00FF00",
        "px": [x * SIDE, y * SIDE],
        "fieldInstances": list(fields),
        "__worldX": x * SIDE,
        "__worldY": y * SIDE,
        "width": width * SIDE,
        "height": height * SIDE,
    }


def _level(definitions):
    cells = np.array([list(row) for row in ROOMS.split()])
    height, width = cells.shape
    painted = [(y, x, BLACK) for y, x in np.argwhere(cells == "-").tolist()]
    tiles = [
        {"px": [x * SIDE, y * SIDE], "src": [t * SIDE, 0], "f": 0, "t": t, "a": 1}
        | {"d": [y * width + x]}
        for y, x, t in sorted([*painted, (2, 4, RUG), (2, 4, CUP)])
    ]
    gate = {"entityIid": "Gate-6", "layerIid": "Things", "levelIid": "hall", "worldIid": "world"}
    patrol = _field("patrol", [{"cx": 9, "cy": 3}], "9,3")
    entities = [
        _entity("Player", 2, 2),
        _entity("Item", 3, 3, _field("type", "Key", "Key")),
        _entity("Item", 4, 4, _field("type", "Wood", "Wood")),
        _entity("Gate", 6, 2, height=2),
        _entity("Guard", 8, 3, patrol, _field("script", "guard.lua", "guard.lua")),
        _entity("Button", 2, 4, _field("opens", [gate], "Gate-6")),
        _entity("Rubble", 7, 4, width=2),
    ]
    contents = {
        THINGS: {"entityInstances": entities, "__tilesetDefUid": None, "__tilesetRelPath": None},
        WALLS: {"intGridCsv": (cells == "#").ravel().astype(int).tolist()},
        PAINT: {"gridTiles": tiles},
    }
    layers = [
        defaults.LAYER_INSTANCE
        | {"__identifier": each["identifier"], "__type": each["type"], "__gridSize": SIDE}
        | {"iid": each["identifier"], "layerDefUid": each["uid"], "levelId": 50}
        | {"__cWid": width, "__cHei": height}
        | {"__tilesetDefUid": TILES, "__tilesetRelPath": "tiles.png"}
        | contents.get(each["uid"], {})
        for each in definitions["layers"]
    ]
    level = defaults.LEVEL | {"identifier": "Hall", "iid": "hall", "uid": 50}
    level |= {"worldX": 0, "worldY": 0, "pxWid": width * SIDE, "pxHei": height * SIDE}
    level |= {"fieldInstances": [_field("way", 0, 0)], "layerInstances": layers}
    auto_layers.fill(level, definitions)
    return level


def project():
    definitions = _definitions()
    own = {"iid": "castle", "dummyWorldIid": "world", "nextUid": 60, "defs": definitions}
    own |= dict.fromkeys(["defaultGridSize", "defaultEntityWidth", "defaultEntityHeight"], SIDE)
    own |= dict.fromkeys(["defaultLevelWidth", "defaultLevelHeight"], 32)
    own |= dict.fromkeys(["worldGridWidth", "worldGridHeight"], 32)
    own |= {"toc": [{"identifier": "Player", "instances": [], "instancesData": []}]}
    return json.loads(json.dumps(defaults.PROJECT | own | {"levels": [_level(definitions)]}))


def save(document, game=GAME):
    """Write the project and its tileset in ``art/``, and ``game.yaml``."""
    Path("art").mkdir(exist_ok=True)
    colours = np.array([colour(tile) for tile in range(3 * COLUMNS)], np.uint8).reshape(3, -1, 4)
    Image.fromarray(colours.repeat(SIDE, 0).repeat(SIDE, 1)).save("art/tiles.png")
    Path("art/castle.ldtk").write_text(json.dumps(document))
    Path("game.yaml").write_text(game)
