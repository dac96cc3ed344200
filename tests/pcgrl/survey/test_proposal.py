"""The games that `init` proposes for small model-made projects."""

import json
from pathlib import Path

import pytest
from PIL import Image

import rlkernel
import rlkernel_pcgrl
from rlkernel_pcgrl import init_game
from tests.pcgrl.formats import ldtk_castle
from tests.support import invoke

SIDE = 8
COLOURS = {".": "#50a050", "#": "#806040", "~": "#2050d0", "=": "#c09050", "H": "#e0e0e0"}
YARD = ["##########", "#........#", "#..###...#", "#....#...#", "#....#...#", "##########"]
COLLIDES = {"properties": [{"name": "collides", "type": "bool", "value": True}]}
BOX = {"objects": [{"id": 1, "x": 0, "y": 0, "width": SIDE, "height": SIDE}]}


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def thing(kind, x, y, *, name="", **fields):
    properties = [{"name": key, "type": "string", "value": v} for key, v in fields.items()]
    place = {"x": x * SIDE, "y": y * SIDE, "width": SIDE, "height": SIDE}
    return {"type": kind, "name": name, "properties": properties, **place}


def only(symbols, rows):
    return ["".join(each if each in symbols else " " for each in row) for row in rows]


def save(layers, *, tiles=None, objects=(), file="maps/yard.tmj"):
    """Write a map. ``tiles`` is what its tileset says of each symbol's tile."""
    (file := Path(file)).parent.mkdir(exist_ok=True)
    strip = Image.new("RGB", (SIDE * len(COLOURS), SIDE))
    for index, colour in enumerate(COLOURS.values()):
        strip.paste(colour, (index * SIDE, 0, (index + 1) * SIDE, SIDE))
    strip.save(file.with_name("art.png"))
    rows, symbols = next(iter(layers.values())), "".join(COLOURS)
    size, grid = {"width": len(rows[0]), "height": len(rows)}, {"tilewidth": 8, "tileheight": 8}
    tileset = grid | {"firstgid": 1, "name": "art", "image": "art.png", "imagewidth": strip.width}
    tileset |= {"imageheight": SIDE, "columns": len(COLOURS), "tilecount": len(COLOURS)}
    tileset["tiles"] = [{"id": symbols.index(key)} | each for key, each in (tiles or {}).items()]
    painted = [
        size
        | {"type": "tilelayer", "name": name, "data": [symbols.find(c) + 1 for c in "".join(r)]}
        for name, r in layers.items()
    ]
    numbered = [each | {"id": number} for number, each in enumerate(objects, 1)]
    painted.append({"type": "objectgroup", "name": "Objects", "objects": numbered})
    document = {"type": "map", "orientation": "orthogonal", "tilesets": [tileset]}
    file.write_text(json.dumps(document | size | grid | {"layers": painted}))
    return file


def read_back(file, game="game.yaml"):
    (level,) = rlkernel_pcgrl.check(file, game)
    return level.game.legend.rows(level.map)


@pytest.mark.parametrize(
    ("layers", "wall"),
    [
        ({"Ground": YARD}, COLLIDES),
        ({"Ground": YARD}, {"properties": [{"name": "walkable", "type": "bool", "value": False}]}),
        ({"Ground": YARD}, {"objectgroup": BOX}),
        ({"Ground": YARD}, {"type": "Solid"}),
        ({"Ground": YARD, "Collision": only("#", YARD)}, {}),
    ],
    ids=["property", "not walkable", "shape", "class", "layer"],
)
def test_what_blocks_is_taken_from_wherever_the_project_says(layers, wall):
    proposal = init_game(file := save(layers, tiles={"#": wall}), "game.yaml")
    assert read_back(file) == YARD
    assert proposal.notes == []
    assert [each.name for each in proposal.files] == ["game.yaml", "game-reading.png"]


def test_a_roof_above_the_player_does_not_block():
    roof = ["#" * 10] * 2 + [" " * 10] * 4
    init_game(file := save({"Ground": YARD, "Above": roof}, tiles={"#": COLLIDES}), "game.yaml")
    assert read_back(file) == YARD


def test_where_nothing_says_what_blocks_the_ids_are_drawn_and_can_be_named():
    proposal = init_game(file := save({"Ground": YARD}), "game.yaml")
    assert "Nothing in the project says" in proposal.notes[0]
    assert Path("game-tiles.png").is_file()
    assert read_back(file) == ["." * 10] * 6
    init_game(file, "game.yaml", walls=["1,3..4"], force=True)
    assert read_back(file) == YARD


def test_blue_is_guessed_to_be_water_and_what_the_player_starts_on_a_pier():
    layers = {"Ground": ["~~~...."] * 4, "Things": [" ==    ", *[" " * 7] * 3]}
    init_game(file := save(layers, objects=[thing("start", 1, 0)]), "game.yaml")
    assert read_back(file) == ["~P.....", *["~~~...."] * 3]


def test_empty_space_is_void_unless_the_objects_stand_in_it():
    rooms = [f"  {row}" for row in YARD]
    start = {"tiles": {"#": COLLIDES}, "objects": [thing("Player", 3, 1)]}
    init_game(file := save({"Ground": rooms}, **start), "game.yaml")
    assert read_back(file)[1] == "--#P.......#"
    init_game(save({"Ground": only("#", rooms)}, **start), "game.yaml", force=True)
    assert read_back(file)[1] == "..#P.......#"


def test_a_door_is_opened_by_the_key_that_its_field_names():
    rows = ["#########", "#...#...#", "#.......#", "#...#...#", "#########"]
    objects = [
        thing("", 1, 2, name="Spawn Point"),
        thing("Item", 2, 1, type="KeyA"),
        thing("Item", 6, 3, type="Health"),
        thing("Door", 4, 2, lockedWith="KeyA"),
        thing("Goal", 7, 2),
        thing("Torch", 0, 0),
    ]
    proposal = init_game(save({"Ground": rows}, tiles={"#": COLLIDES}, objects=objects), "g.yaml")
    (level,), tiles = proposal.examples, proposal.game.tiles
    assert [tile.name for tile in tiles[2:]] == ["player", "exit", "key-a", "door-a", "item"]
    assert tiles[5].opened_by == "key-a"
    assert level.meets_every_goal
    assert (level.stats["locks"], level.stats["path-length"]) == (1, 8)


def test_an_object_in_a_wall_stays_art():
    objects = [thing("Player", 1, 1), thing("Sign", 0, 0)]
    proposal = init_game(save({"Ground": YARD}, tiles={"#": COLLIDES}, objects=objects), "g.yaml")
    assert proposal.game.legend.names == ["floor", "wall", "player"]
    assert proposal.notes[0].startswith("sign is copied with the art")


def test_a_platformer_gets_gravity_and_ladders():
    rows = ["........", "..H###..", "..H.....", "..H.....", "########"]
    tiles = {"#": COLLIDES, "H": {"type": "Ladder"}}
    file = save({"Level": rows}, tiles=tiles, objects=[thing("Player", 0, 3), thing("Flag", 5, 0)])
    proposal = init_game(file, "game.yaml")
    assert proposal.game.movement.gravity
    assert [tile.name for tile in proposal.game.tiles if tile.climbable] == ["ladder"]
    assert proposal.examples[0].meets_every_goal
    assert not init_game(file, "flat.yaml", gravity=False).game.movement.gravity


def test_objects_that_rest_on_walls_suggest_gravity():
    coins = [thing("Coin", x, 4) for x in (1, 3, 6, 8)]
    file = save({"Ground": YARD}, tiles={"#": COLLIDES}, objects=coins)
    assert init_game(file, "side.yaml").game.movement.gravity
    coins += [thing("Coin", x, 1) for x in (1, 6, 8)]
    file = save({"Ground": YARD}, tiles={"#": COLLIDES}, objects=coins)
    assert not init_game(file, "top.yaml").game.movement.gravity


def test_the_command_names_the_maps_from_the_game_file_and_keeps_an_edited_one():
    file = save({"Ground": YARD}, tiles={"#": COLLIDES}, file="maps/a: yard.tmj")
    result = invoke("pcgrl", "init", "maps", "--out", "rules/game.yaml")
    assert "1 of 1 examples meet every goal" in result.output
    assert read_back(file, "rules/game.yaml") == YARD
    Path("rules/game.yaml").write_text("mine")
    with pytest.raises(rlkernel.InputError, match="force"):
        init_game(file, "rules/game.yaml")
    assert Path("rules/game.yaml").read_text() == "mine"


@pytest.mark.parametrize(
    ("maps", "file", "walls", "message"),
    [
        ("elsewhere", "game.yaml", [], "no Tiled map or LDtk project at elsewhere"),
        ("maps/art.png", "game.yaml", [], "no Tiled map or LDtk project"),
        ("maps", "game.txt", [], "must end in .yaml"),
        ("maps", "game.yaml", ["Wals"], "Ground"),
        ("maps", "game.yaml", ["9..2"], "^the range 9..2"),
    ],
)
def test_mistakes_are_named(maps, file, walls, message):
    save({"Ground": YARD})
    with pytest.raises(rlkernel.InputError, match=message):
        init_game(maps, file, walls=walls)
    assert not Path(file).exists()


def test_an_ldtk_project_gives_its_walls_its_outside_and_its_entities():
    ldtk_castle.save(ldtk_castle.project())
    proposal = init_game("art/castle.ldtk", "proposed.yaml")
    level = proposal.examples[0]
    names = [level.game.legend.names[tile] for tile in level.map[2]]
    assert names[:4] == ["void", "wall", "player", "floor"]
    assert level.meets_every_goal
