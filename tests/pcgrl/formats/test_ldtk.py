"""LDtk projects: ours, and model-written ones that are laid out as the editor saves them."""

import json
import os
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ldtkpy.api import ldtk_json_from_dict
from PIL import Image

import rlkernel
import rlkernel_pcgrl
from rlkernel_pcgrl.formats import picture
from rlkernel_pcgrl.formats.reading import read_levels, read_sketch
from rlkernel_pcgrl.games.zelda import Zelda
from rlkernel_pcgrl.rules import scene
from tests.pcgrl import drawn
from tests.support import invoke

ODD_NAMES = (
    drawn.DUNGEON.replace("water", "2 Océans").replace("grass", "草").replace("spikes", "水")
)
CASES = {
    "dungeon": (drawn.DUNGEON, drawn.FLOORS),
    "odd names": (ODD_NAMES.replace("treasures", "outer-wall"), drawn.FLOORS),
    "platformer": (drawn.PLATFORMER, drawn.GAP),
    "sokoban": ("sokoban", "+C*.\n\nPCT"),
    "binary": ("binary", ".#\n.."),
}


def ours(case, **options):
    levels = drawn.levels(*CASES[case])
    rlkernel_pcgrl.write_levels(levels, "out/world.ldtk", **options)
    return levels, json.loads(Path("out/world.ldtk").read_text())


def values_of(node, key):
    if isinstance(node, dict):
        yield from [node[key]] if key in node else []
        node = list(node.values())
    for child in node if isinstance(node, list) else ():
        yield from values_of(child, key)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("wall", [True, False])
def test_a_project_reads_back_and_its_ids_are_sound(case, wall):
    levels, project = ours(case, wall=wall)
    assert drawn.rows(rlkernel_pcgrl.check("out/world.ldtk", levels[0].game)) == drawn.rows(levels)
    uids, iids = (list(values_of(project, key)) for key in ("uid", "iid"))
    assert (len(set(uids)), len(set(iids))) == (len(uids), len(iids))
    assert max(uids) < project["nextUid"]
    for reference in ("defUid", "layerDefUid", "levelId", "tilesetUid", "tilesetDefUid"):
        assert set(values_of(project, reference)) <= {None, *uids}
    assert all(name.isascii() and name.isidentifier() for name in values_of(project, "identifier"))


@pytest.mark.parametrize("case", CASES)
def test_an_independent_reader_finds_every_field_and_the_levels(case):
    """ldtkpy is generated from LDtk's schema, and asserts the type of each field."""
    levels, document = ours(case, wall=False)
    for rule in next(values_of(document, "rules")):  # Its schema is 1.4's; 1.5 renamed this field.
        rule["tileIds"] = [tile for (tile,) in rule["tileRectsIds"]]
    project = ldtk_json_from_dict(document)
    (_, terrain), entities = project.defs.layers, {each.uid for each in project.defs.entities}
    for level, read in zip(levels, project.levels, strict=True):
        (things, grid), parts = read.layer_instances, scene.split(level.game, level.map)
        values = np.reshape(grid.int_grid_csv, (grid.c_hei, grid.c_wid))
        assert np.array_equal(values - 1, parts.terrain)
        assert set(values.flat) <= {each.value for each in terrain.int_grid_values}
        assert [each.grid for each in things.entity_instances] == parts.items[:, 1::-1].tolist()
        assert {each.def_uid for each in things.entity_instances} <= entities
    del document["levels"][0]["layerInstances"][0]["seed"]
    with pytest.raises(AssertionError):
        ldtk_json_from_dict(document)


@pytest.mark.skipif(not os.getenv("LDTK_SCHEMA"), reason="LDTK_SCHEMA names no JSON_SCHEMA.json")
@pytest.mark.parametrize("case", CASES)
def test_a_project_is_valid_under_ldtks_schema(case):
    schema = json.loads(Path(os.environ["LDTK_SCHEMA"]).read_text("utf-8"))
    validator, (_, project) = jsonschema.Draft7Validator(schema), ours(case)
    validator.validate(project)
    del project["levels"][0]["layerInstances"][0]["seed"]
    assert not validator.is_valid(project)


def test_an_importer_that_draws_its_tiles_and_entities_gets_the_level():
    levels, project = ours("dungeon")
    first, second = project["levels"]
    (items, terrain), image = first["layerInstances"], Image.new("RGBA", (11 * 24, 7 * 24))
    with Image.open(Path("out", terrain["__tilesetRelPath"])) as tiles:
        stamps = [(each["px"], each["src"][0]) for each in terrain["autoLayerTiles"]]
        stamps += [(each["px"], each["__tile"]["x"]) for each in items["entityInstances"]]
        for corner, x in stamps:
            image.alpha_composite(tiles, tuple(corner), (x, 0, x + 24, 24))
    assert np.array_equal(image.convert("RGB"), picture.draw(levels[0].game, levels[0].map))
    rules = {each["uid"]: each for each in next(values_of(project, "rules"))}
    for tile in terrain["autoLayerTiles"]:
        rule, value = rules[tile["d"][0]], terrain["intGridCsv"][tile["d"][1]]
        assert (rule["pattern"], rule["tileRectsIds"]) == ([value], [[tile["t"]]])
    fields = {each["__identifier"]: each["__value"] for each in first["fieldInstances"]}
    assert fields == levels[0].stats | {"outer_wall": True, "game": levels[0].game.yaml_file}
    assert second["worldX"] > first["pxWid"] or second["worldY"] > first["pxHei"]


def entity(name, px, pivot=(0, 0), size=(16, 16), uid=10):
    return {"__identifier": name, "defUid": uid, "px": px, "__pivot": pivot} | dict(
        zip(["width", "height"], size, strict=True)
    )


def theirs(entities=(), values=("Walls",), layer="Layer", csv=(0, 0, 0, 1, 1, 0, 0, 0), **grid):
    """Return a project of one 4 × 2 level."""
    common = {"__gridSize": 16, "__cWid": 4, "__cHei": 2, "intGridCsv": [], "entityInstances": []}
    common |= {"__pxTotalOffsetX": 0, "__pxTotalOffsetY": 0}
    named = [{"value": n, "identifier": name, "groupUid": n} for n, name in enumerate(values, 1)]
    groups = [{"uid": 2, "identifier": "solid"}]
    layers = [
        {"uid": 1, "identifier": "Things", "__type": "Entities", "intGridValues": []},
        {"uid": 2, "identifier": layer, "__type": "IntGrid", "intGridValues": named},
        {"uid": 3, "identifier": "Light", "__type": "IntGrid", "intGridValues": []},
    ]
    layers[1]["intGridValuesGroups"] = groups
    kinds = [
        {"uid": uid, "resizableX": uid == 11, "resizableY": False, "tags": ["bat"] * (uid == 12)}
        for uid in (10, 11, 12)
    ]
    instances = [
        common | {"layerDefUid": 1, "__gridSize": 8, "entityInstances": list(entities)},
        common | {"layerDefUid": 2, "__identifier": layer, "intGridCsv": csv, "visible": False},
        common | {"layerDefUid": 3, "__identifier": "Light", "intGridCsv": [0] * 8},
    ]
    instances[1] |= grid
    level = {"identifier": "Cave", "fieldInstances": [], "layerInstances": instances}
    return {"defs": {"layers": layers, "entities": kinds, "tilesets": []}, "levels": [level]}


def read(project, name="a.ldtk", **options):
    Path(name).write_text(json.dumps(project, indent="\t"), "utf-8-sig")
    return ["/".join(rows) for rows in drawn.rows(rlkernel_pcgrl.check(name, "zelda", **options))]


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ({}, "...#/#..."),
        ({"values": [None], "layer": "Collisions"}, "...#/#..."),
        ({"values": ["key", "granite"], "csv": [0, 1, 2, 2, 0, 0, 0, 0]}, ".K##/...."),
        ({"values": ["floor"]}, "###./.###"),
        ({"entities": [entity("Player", [24, 32], (0.5, 1), (24, 32))]}, "...#/#P.."),
        ({"entities": [entity("Door", [16, 0], size=(32, 16), uid=11)]}, ".DD#/#..."),
        ({"entities": [entity("Vampire", [56, 24], (0.5, 0.5), uid=12)]}, "...#/#..B"),
        ({"entities": [entity("KEY", [32, 0])], "__pxTotalOffsetX": 16}, ".K.#/#..."),
    ],
    ids=range(8),
)
def test_values_and_entities_are_found_by_their_names_groups_and_tags(options, rows):
    assert read(theirs(**options)) == [rows]


def test_values_can_be_named_by_the_user_and_a_sketchs_empty_cells_are_free():
    assert read(theirs(values=[None]), "a.json", tile_ids={"solid": 1}) == ["...#/#..."]
    assert read(theirs(values=[None]), tile_ids={"key": 0, "solid": 1}) == ["KKK#/#KKK"]
    read(theirs([entity("Key", [0, 0])]))
    assert read_sketch("a.ldtk", Zelda()).tolist() == [[3, -1, -1, 1], [1, -1, -1, -1]]


def test_levels_are_read_from_several_worlds_and_from_files_of_their_own():
    project, (other,) = theirs(), theirs(csv=[1] * 8)["levels"]
    Path("a").mkdir()
    Path("a/Other.ldtkl").write_text(json.dumps(other))
    outside = other | {"layerInstances": None, "externalRelPath": "a/Other.ldtkl"}
    project |= {"levels": [], "worlds": [{"levels": project["levels"]}, {"levels": [outside]}]}
    assert read(project) == ["...#/#...", "####/####"]
    with pytest.raises(rlkernel.InputError, match=r"name the \.ldtk file"):
        read_levels("a/Other.ldtkl", Zelda())


def test_what_names_no_tile_is_skipped_aloud():
    project = theirs([entity("Camera\x1b", [0, 0])])
    project["levels"][0]["layerInstances"][2]["intGridCsv"][0] = 1
    Path("a.ldtk").write_text(json.dumps(project))
    result = invoke("pcgrl", "check", "a.ldtk", "--game", "zelda")
    assert result.exit_code == 0
    assert r"were skipped: the entity Camera\x1b, the layer Light" in result.stderr


@pytest.mark.parametrize(
    ("project", "message"),
    [
        (theirs(values=[None]), "the value 1 of the layer 'Layer' is none of empty, solid"),
        (theirs(csv=[7] * 8), "in Cave, the value 7 of"),
        (theirs([entity("Key", [-16, 0])]), r"the entity Key at \[-16, 0\] is off the map"),
        (theirs(__cWid=10**6), "the limit is 1000"),
        (theirs(csv=[1]), "is not as LDtk saves it"),
        (theirs() | {"levels": []}, "holds no level"),
        (theirs() | {"defs": {"layers": [], "entities": []}}, "it has no IntGrid layer"),
    ],
    ids=range(7),
)
def test_a_project_that_cannot_be_read_is_refused_with_the_cause(project, message):
    with pytest.raises(rlkernel.InputError, match=message):
        read(project)


@pytest.mark.filterwarnings("ignore:.*were skipped")
@given(st.floats(0, 1), st.integers(0, 4), st.text('"[]{},-.019', max_size=2))
@settings(max_examples=200)
def test_a_damaged_project_is_read_or_refused_but_never_crashes(tmp_path_factory, at, cut, patch):
    text = json.dumps(theirs([entity("Door", [16, 0], uid=11)]))
    place, file = int(at * len(text)), tmp_path_factory.getbasetemp() / "damaged.ldtk"
    file.write_text(text[:place] + patch + text[place + cut :])
    try:
        said = read_levels(file, Zelda())
    except rlkernel.InputError as error:
        said = str(file) in str(error)
    assert said


def test_a_door_that_fills_a_rectangle_is_one_entity():
    found = drawn.levels(drawn.SMALL_KEYS, drawn.WIDE_DOORS)
    rlkernel_pcgrl.write_levels(found, "a.ldtk")
    things, _ = json.loads(Path("a.ldtk").read_text())["levels"][0]["layerInstances"]
    doors = [each for each in things["entityInstances"] if "Door" in each["__identifier"]]
    sizes = [(each["width"], each["height"]) for each in doors]
    assert sizes == [(24, 48), (48, 24), (48, 24), (24, 24), (24, 24), (24, 24)]
    assert drawn.rows(rlkernel_pcgrl.check("a.ldtk", "game.yaml")) == drawn.rows(found)
