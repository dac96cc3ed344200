"""A pack carries the art of the game's examples, and each loader returns it."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import rlkernel_pcgrl
from rlkernel_pcgrl.pack import loader
from rlkernel_pcgrl.pack.format import read
from tests.pcgrl.formats import ldtk_castle
from tests.pcgrl.pack.test_layouts import FLOOR, GAME
from tools.pcgrl import engines, town

pytestmark = pytest.mark.slow

SIDE, GRASS, WATER, ROCK, FIGURE, FLIPPED = 16, 33, 32, 61, 40, 1 << 31


def as_tiled(layers, objects, shape):
    size = {"height": shape[0], "width": shape[1]}
    tiles = [{"type": "tilelayer", "name": n, "data": data, **size} for n, data in layers.items()]
    return {
        "type": "map",
        "orientation": "orthogonal",
        "tilewidth": SIDE,
        "tileheight": SIDE,
        "tilesets": [{"firstgid": 1, "source": "art/town.tsx"}],
        "layers": [*tiles, {"type": "objectgroup", "name": "Things", "objects": objects}],
        **size,
    }


def figure(kind, x, y, **properties):
    box = {"x": x * SIDE, "y": (y + 1) * SIDE, "width": SIDE, "height": SIDE}
    listed = [{"name": name, "value": value} for name, value in properties.items()]
    return {"type": kind, "gid": FIGURE, "properties": listed, **box}


@pytest.fixture
def dungeon():
    """A pack of a dungeon on a grid, whose example is drawn with the town's tiles."""
    shutil.copytree(town.FOLDER, "art")
    cells = np.array(list(map(list, FLOOR.split())))
    layers = {
        "Ground": np.where(cells == "~", WATER, GRASS | FLIPPED).ravel().tolist(),
        "Walls": np.where(cells == "#", ROCK, 0).ravel().tolist(),
    }
    objects = [figure("boss", 4, 3), figure("door", 4, 6), figure("key", 2, 2)]
    objects += [figure("monster", x, 8, speed=x / 2, flies=x > 1, cry='"é"') for x in (1, 3)]
    Path("floor.tmj").write_text(json.dumps(as_tiled(layers, objects, cells.shape)))
    game = GAME.replace("floor.txt", "floor.tmj").replace('"#",', '"#", matches: {layer: Walls},')
    Path("game.yaml").write_text(game.replace('"~",', f'"~", matches: {{ids: {WATER - 1}}},'))
    return rlkernel_pcgrl.write_pack("game.yaml", "levels", 6)


def test_the_layers_and_objects_of_a_floor_of_rooms_read_as_its_rows(dungeon):
    assert not dungeon.whole_levels
    assert read("levels") == dungeon
    assert Path("levels", dungeon.art.tilesets[0]["image"]).samefile("art/town.png")
    speeds = set()
    for seed in range(10):
        rows, _, layers, objects = loader.generate(dungeon, seed)
        assert all(layers[0]["tiles"])
        speeds |= {each["properties"].get("speed") for each in objects}
        things = [each | {"type": each["class"], "properties": []} for each in objects]
        tiles = {each["name"]: each["tiles"] for each in layers}
        Path("made.tmj").write_text(json.dumps(as_tiled(tiles, things, (len(rows), len(rows[0])))))
        (level,) = rlkernel_pcgrl.check("made.tmj", "game.yaml")
        assert level.game.legend.rows(level.map) == rows
        assert level.meets_every_goal
    assert speeds == {None, 0.5, 1.5}


@pytest.mark.parametrize("engine", engines.COMMANDS)
def test_each_language_returns_the_same_art(dungeon, engine):
    if not engines.is_installed(engine) and not os.getenv("CI"):
        pytest.skip(f"needs {engine}")
    expected = [loader.generate(dungeon, seed) for seed in range(10)]
    assert engines.floors(engine, "levels", [(seed, {}) for seed in range(10)]) == expected


def test_whole_levels_have_the_art_that_they_were_made_in():
    game = shutil.copytree(town.FOLDER, Path("town")) / "town.yaml"
    pack = rlkernel_pcgrl.write_pack(game, "levels", 1, seed=3)
    rlkernel_pcgrl.write_levels(rlkernel_pcgrl.generate(game, 1, seed=3), "same.tmj")
    floor, written = loader.generate(pack, 0), json.loads(Path("same-001.tmj").read_text())
    tiles = [(each["name"], each["data"]) for each in written["layers"] if "data" in each]
    assert [(each["name"], each["tiles"]) for each in floor.layers] == tiles
    (again,) = rlkernel_pcgrl.generate_from_pack("levels", game, 1)
    assert again.art.layers.reshape(3, -1).tolist() == [data for _, data in tiles]
    chests = [each for each in floor.objects if each["class"] == "Chest"]
    assert len(chests) == floor.stats["chests"]
    assert all(each["properties"]["gold"] > 0 for each in chests)


def test_an_ldtk_level_has_its_values_its_rules_tiles_and_its_entities():
    ldtk_castle.save(ldtk_castle.project())
    pack = rlkernel_pcgrl.write_pack("game.yaml", "levels", 1)
    rows, _, layers, objects = loader.generate(pack, 0)
    cells, walls = "".join(rows), [each for each in layers if each["name"] == "Collisions"]
    values, tiles = (np.array(each["tiles"]) for each in walls[:2])
    is_wall = np.array([cell == "#" for cell in cells])
    assert [each["kind"] for each in walls[:2]] == ["values", "tiles"]
    assert np.array_equal(values > 0, is_wall)
    assert tiles[is_wall].all()
    (player,) = (each for each in objects if each["class"] == "Player")
    assert rows[int(player["y"]) // ldtk_castle.SIDE][int(player["x"]) // ldtk_castle.SIDE] == "P"
