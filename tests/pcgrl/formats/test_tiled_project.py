"""Writing maps in the layers, tilesets and objects of a game's Tiled examples."""

import json
from pathlib import Path

import attrs
import numpy as np
import pytest
import pytiled_parser

import rlkernel_pcgrl
from rlkernel_pcgrl.formats.tiled import documents
from rlkernel_pcgrl.loading.games import find_game
from rlkernel_pcgrl.rules.artwork import Artwork, MapObject
from tests.pcgrl.formats.test_tiled_selectors import GAME, GRASS, TILESET, objects, tiles, write

GATE = """<object id="7" type="Gate" x="16" y="16" width="16" height="16"><properties>
 <property name="key" type="object" value="9"/><property name="script" type="file" value="a.lua"/>
 <property name="lock" type="class" propertytype="Lock"><properties>
  <property name="glow" type="color" value="#ff102030"/>
 </properties></property>
</properties></object>"""
KEY = '<object id="9" template="key.tx" x="2.5" y="15"/>'
TEMPLATE = """<template><tileset firstgid="1" source="art.tsx"/><object type="Item" gid="3">
<properties><property name="kind" value="Key"/></properties></object></template>"""
SIGN = '<object id="3" x="50" y="2" width="9" height="9"><text wrap="1">Keep out</text></object>'
BOX = '<object id="4" type="Rock"><polygon points="32,32 64,32 64,48 32,48 33,40"/></object>'
VILLAGE = (
    '<editorsettings><export target="a.json" format="json"/></editorsettings><future x="1"/>'
    '<imagelayer name="Sky" repeatx="1"><image source="sky.png" trans="ff00ff"/></imagelayer>'
    f'<group name="Land" opacity="0.5">{GRASS}</group>'
    + objects(GATE + KEY + SIGN, 'name="Things"')
    + objects(BOX, 'name="Collisions" visible="0"')
)


def project_of(*examples):
    Path("game.yaml").write_text(f"examples: [{', '.join(examples)}]{GAME}")
    return find_game("game.yaml").project


@pytest.fixture
def village():
    write(VILLAGE)
    Path("key.tx").write_text(TEMPLATE)
    return project_of("a.tmx")


def saved(project, artwork, name="out/new.tmx"):
    """Write one map, and return its rows as they are checked, and its document."""
    ((file, content),) = project.encode([artwork], [{"route": 3}], Path(name)).items()
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(content)
    (level,) = rlkernel_pcgrl.check(file, "game.yaml")
    with documents.reading(file) as document:
        return " ".join(level.game.legend.rows(level.map)), document


@pytest.mark.parametrize("suffix", ["tmx", "tmj"])
def test_a_map_keeps_its_layers_objects_and_paths(village, suffix):
    rows, document = saved(village, village.examples[0], f"out/new.{suffix}")
    assert rows == "k... .D.. ..##"
    sky, land, things, collisions = document["layers"]
    assert (sky["image"], sky["transparentcolor"], sky["repeatx"]) == (
        "../sky.png",
        "#ff00ff",
        True,
    )
    assert (land["opacity"], land["layers"][0]["name"]) == (0.5, "Ground")
    assert document["tilesets"] == [{"firstgid": 1, "source": "../art.tsx"}]
    sign, key, gate = things["objects"]
    assert sign["text"] == {"text": "Keep out", "wrap": True}
    assert key == {"id": 2, "template": "../key.tx", "x": 2.5, "y": 15}
    assert documents.values(gate) == {"key": 2, "script": "../a.lua", "lock": {"glow": "#ff102030"}}
    (box,) = collisions["objects"]
    assert [box[key] for key in ("type", "x", "y", "width", "height")] == ["Rock", 32, 32, 32, 16]
    assert (collisions["visible"], document["nextobjectid"]) == (False, 5)
    assert documents.values(document) == {"route": 3}


def test_xml_keeps_what_json_cannot_but_not_the_examples_export_target(village):
    saved(village, village.examples[0])
    text = Path("out/new-001.tmx").read_text()
    assert ("<future" in text, 'type="color"' in text, "a.json" in text) == (True, True, False)


def test_objects_are_moved_and_stretched_and_lose_references_to_what_is_gone(village):
    (example,) = village.examples
    gate = next(each for each in example.objects if each.traits.class_ == "Gate")
    wide = attrs.evolve(gate.moved(0, -1), box=(1, 0, 3, 1))
    player = MapObject((0, 2), (0, 2, 1, 1), find_game("game.yaml").legend.index("player"), None)
    rows, document = saved(village, attrs.evolve(example, objects=[wide, player]))
    assert rows == ".DDD .... P.##"
    assert documents.values(document["layers"][2]["objects"][0])["key"] == 0


def test_each_copy_of_an_object_refers_to_the_nearest_copy_of_its_target(village):
    (example,) = village.examples
    doubled = Artwork(
        np.tile(example.layers, 2),
        np.tile(example.terrain, 2),
        [*example.objects, *(each.moved(4, 0) for each in example.objects)],
    )
    rows, document = saved(village, doubled)
    assert rows == "k...k... .D...D.. ..##..##"
    gates = [each for each in document["layers"][2]["objects"] if each.get("type") == "Gate"]
    assert [documents.values(each)["key"] for each in gates] == [2, 5]


def test_a_picture_that_blocks_is_written_whole_or_as_a_box():
    write(GRASS + objects('<object gid="7" x="0" y="48" width="64" height="32"/>'))
    project = project_of("a.tmx")
    (example,) = project.examples
    left, right = project.atlas_places(1, example.layers[1, 2, :2])
    assert (right - left).tolist() == [0, 1, 0]
    rows, document = saved(project, attrs.evolve(example, layers=np.roll(example.layers, 2, 2)))
    (tree,) = document["layers"][1]["objects"]
    assert (rows, tree["gid"], tree["x"]) == (".... .... ..##", 7, 32)
    example.layers[1, 2, 1] = 0
    rows, document = saved(project, example)
    assert (rows, "gid" in document["layers"][1]["objects"][0]) == (".... .... #...", False)


def test_a_large_tile_blocks_the_cells_of_its_collision_shape():
    write(GRASS + tiles("____ ____ t___", 'name="Trees"'))
    large = TILESET.replace('tilewidth="16" tileheight="16"', 'tilewidth="32" tileheight="48"')
    Path("art.tsx").write_text(
        large.replace('"8" width="8" height="8"', '"16" width="32" height="32"')
    )
    project = project_of("a.tmx")
    (example,) = project.examples
    places = project.atlas_places(2, example.layers[2, 1:, :2].ravel())
    assert (places - places[0]).tolist() == [[0, 0, 0], [0, 1, 0], [0, 0, 1], [0, 1, 1]]
    moved = attrs.evolve(example, layers=np.roll(example.layers, 2, 2))
    assert saved(project, moved)[0] == ".... ..## ..##"


def test_maps_with_other_tilesets_and_layers_share_their_codes():
    write(tiles("rggg gggg gggg", 'name="Ground"') + tiles("f" + "_" * 11, 'name="Roofs"'))
    size, flipped_rock = {"width": 2, "height": 1}, 6 + (1 << 31)
    cave = {"firstgid": 1, "name": "cave", "image": "cave.png", "columns": 2, "tilecount": 4}
    grid = {"tilewidth": 16, "tileheight": 16}
    layers = [
        {"type": "tilelayer", "name": name, "data": data} | size
        for name, data in [("Ground", [6, flipped_rock]), ("Moss", [0, 2])]
    ]
    tilesets = [cave | grid, {"firstgid": 5, "source": "../art.tsx"}]
    Path("caves").mkdir()
    Path("caves/b.tmj").write_text(
        json.dumps(size | grid | {"layers": layers, "tilesets": tilesets})
    )
    project = project_of("a.tmx", "caves/b.tmj")
    first, second = project.examples
    assert first.layers[:, 0, 0].tolist() == [2, 0, 3]
    assert second.layers[:, 0].tolist() == [[2, 2 + (1 << 31)], [0, 18], [0, 0]]
    assert project.traits(1, 18).tileset == "cave"
    rows, document = saved(project, second)
    assert (rows, document["tilesets"][1]["image"]) == ("##", "../caves/cave.png")


def test_a_layer_that_one_map_hides_reads_the_same_in_new_maps():
    rocks = tiles("r___ ____ ____", 'name="Rocks" visible="{}"')
    write(GRASS + rocks.format(1))
    Path("a.tmx").rename("b.tmx")
    write(GRASS + rocks.format(0))
    project = project_of("a.tmx", "b.tmx")
    assert [saved(project, each)[0][:4] for each in project.examples] == ["....", "#..."]


def test_flipped_tiles_that_join_are_neighbours_in_the_atlas(village):
    for flags, step in [(0, [1, 0]), (1 << 31, [-1, 0]), (1 << 29, [0, 1]), (3 << 29, [0, -1])]:
        first, second = village.atlas_places(0, np.array([5, 6]) + flags)
        assert (second - first).tolist() == [0, *step]


@pytest.mark.parametrize("suffix", ["tmx", "tmj"])
def test_another_parser_reads_an_embedded_tileset(suffix):
    write(GRASS, 'renderorder="right-down"')
    colours = TILESET.replace("<wangcolor", '<wangcolor color="#ff0000" tile="0" probability="1"')
    embedded = colours.replace("<tileset", '<tileset firstgid="1"').replace(
        '"Coast"', '"C" tile="0"'
    )
    embedded = embedded.replace("<object ", '<object id="1" ')
    text = Path("a.tmx").read_text().replace('<tileset firstgid="1" source="art.tsx"/>', embedded)
    Path("a.tmx").write_text(text)
    project = project_of("a.tmx")
    saved(project, project.examples[0], f"out/new.{suffix}")
    tileset = pytiled_parser.parse_map(Path(f"out/new-001.{suffix}")).tilesets[1]
    assert tileset.tiles[1].properties == {"collides": True}
    assert tileset.wang_sets[0].wang_tiles[3].wang_id == [0, 2, 0, 2, 0, 1, 0, 1]


def test_a_checked_map_keeps_its_art_if_it_is_in_the_projects_layers(village):
    saved(village, village.examples[0])
    (level,) = rlkernel_pcgrl.check("out/new-001.tmx", "game.yaml")
    assert np.array_equal(level.art.layers, village.examples[0].layers)
    Path("b.tmx").write_text(Path("a.tmx").read_text().replace("Ground", "Other"))
    assert next(rlkernel_pcgrl.check("b.tmx", "game.yaml")).art is None


def test_tiles_that_count_in_other_cells_cannot_be_copied():
    write(GRASS + tiles("r___ ____ ____", 'name="Rocks" offsetx="16"'))
    with pytest.warns(UserWarning, match="plain tiles.*on the layer 'Rocks'"):
        assert project_of("a.tmx") is None
