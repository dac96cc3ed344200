"""A user's own LDtk project: reading its layers, and adding levels to a copy of it."""

import json
import os
from pathlib import Path

import attrs
import jsonschema
import numpy as np
import pytest
from ldtkpy.api import ldtk_json_from_dict

import rlkernel
import rlkernel_pcgrl
from rlkernel_pcgrl.formats.ldtk import documents
from rlkernel_pcgrl.formats.reading import read_levels
from rlkernel_pcgrl.loading.games import find_game
from rlkernel_pcgrl.rules.artwork import Artwork, MapObject
from tests.pcgrl.formats import ldtk_castle as castle
from tests.pcgrl.formats.test_ldtk import values_of

pytestmark = pytest.mark.filterwarnings("ignore:.*which are the game's examples")

READ = castle.ROOMS.translate(str.maketrans("rbi", "...")).split()
OUT = Path("new/more.ldtk")


def opened(document=None, rules=castle.GAME):
    castle.save(document or castle.project(), rules)
    return find_game("game.yaml")


def shifted(art):
    """Return a map with another column on its left."""
    layers = np.pad(art.layers, [(0, 0), (0, 0), (1, 0)], "edge")
    terrain = np.pad(art.terrain, [(0, 0), (1, 0)], "edge")
    return Artwork(layers, terrain, [each.moved(1, 0) for each in art.objects])


def written(game, *artworks):
    files = game.project.encode(artworks, [{"way": 7, "game": "x"}] * len(artworks), OUT)
    assert list(files) == game.project.files(OUT, len(artworks))
    for file, data in files.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
    return documents.load(OUT, auto_tiles=True)


def entities(level):
    return {each["__identifier"]: each for each in level["layerInstances"][0]["entityInstances"]}


def changed(art, name, change):
    found = [change(each) if each.traits.class_ == name else each for each in art.objects]
    return attrs.evolve(art, objects=list(filter(None, found)))


def test_the_painted_outside_is_void_and_a_field_tells_items_apart():
    game = opened()
    (art,), (level,) = game.project.examples, game.example_levels
    assert game.legend.rows(level) == READ
    assert game.legend.rows(art.terrain)[2:5] == ["-#........#-", "-#........#-", "-#....#SS.#-"]
    found = [(e.traits.class_, e.box, e.tile and game.legend.names[e.tile]) for e in art.objects]
    assert found[1:4] == [
        ("Item", (3, 3, 1, 1), "key"),
        ("Item", (4, 4, 1, 1), None),
        ("Gate", (6, 2, 1, 2), "gate"),
    ]


@pytest.mark.parametrize(
    ("selector", "art_layers", "symbol"),
    [
        ("{class: Soft}", "Other", "~"),
        ("{property: worth=3}", "Other", "~"),
        ("{tileset: Castle, ids: 1..2}", "Other", "~"),
        ("{layer: Ground}", "Other", "."),
        ("{class: Soft}", "Paint", "."),
    ],
)
def test_a_tile_is_selected_unless_its_layer_is_art(selector, art_layers, symbol):
    rules = castle.GAME.replace(", matches: {empty: true}", "")
    rules = rules.replace("goals:", f"  pool: {{symbol: '~', matches: {selector}}}\ngoals:")
    game = opened(rules=f"{rules}art_layers: [{art_layers}]\n")
    assert game.legend.rows(game.example_levels[0])[2] == f".#P.{symbol}.A...#."


def test_stacked_tiles_are_layers_with_their_places_in_the_tileset():
    project = opened().project
    lower, upper, walls, _ = project.examples[0].layers
    assert project.atlas_places(0, lower[2, 3:5]).tolist() == [[-1, -1, -1], [4, castle.RUG, 0]]
    assert project.traits(1, upper[2, 4]).id == castle.CUP
    assert project.traits(2, walls[1, 1]).class_ == "walls"


def test_a_level_is_written_as_its_example_was():
    game = opened()
    own, new = written(game, *game.project.examples)["levels"]
    for before, after in zip(own["layerInstances"], new["layerInstances"], strict=True):
        for key in ("intGridCsv", "gridTiles", "autoLayerTiles"):
            assert after[key] == before[key]
    for name, before in entities(own).items():
        assert all(entities(new)[name][key] == before[key] for key in ("px", "width", "height"))
    assert documents.fields_of(new) == {"way": 7}


def test_all_else_in_the_copy_is_as_it_was_and_its_paths_hold():
    game = opened()
    copy = written(game, shifted(game.project.examples[0]))
    new, (listed,) = copy["levels"].pop(), copy["toc"][0].pop("instancesData")
    assert (listed["iids"]["entityIid"], listed["worldY"]) == (
        entities(new)["Player"]["iid"],
        entities(new)["Player"]["__worldY"],
    )
    assert documents.fields_of(entities(new)["Guard"])["script"] == "../art/guard.lua"
    assert set(values_of(new, "__tilesetRelPath")) == {None, "../art/tiles.png"}
    expected = json.dumps(castle.project() | {"nextUid": 61}).replace(', "instancesData": []', "")
    for name in ("tiles.png", "guard.lua"):
        expected = expected.replace(name, f"../art/{name}")
    assert copy == json.loads(expected)


@pytest.mark.parametrize("layout", ["Free", "GridVania", "LinearVertical"])
@pytest.mark.parametrize("apart", [False, True])
@pytest.mark.parametrize("in_world", [False, True])
def test_new_levels_have_their_own_ids_places_and_files(layout, apart, in_world):
    project = castle.project() | {"worldLayout": layout, "externalLevels": apart}
    if in_world:
        world = {key: project[key] for key in project if key.startswith(("world", "levels"))}
        project |= {"worlds": [world | {"iid": "only"}], "levels": [], "worldLayout": None}
    game = opened(project)
    copy = written(game, *[shifted(game.project.examples[0])] * 3)
    assert [game.legend.rows(e) for e in read_levels(OUT, game)] == [[f"-{r}" for r in READ]] * 3
    for key in ("iid", "uid"):
        found = list(values_of(documents.levels_of(copy), key))
        assert len(set(found)) == len(found)
    assert Path("new/more/Generated_003.ldtkl").exists() == apart
    corners = [(each["worldX"], each["worldY"]) for each in documents.levels_of(copy)[1:]]
    assert (
        corners
        == {
            "Free": [(0, 80), (128, 80), (0, 160)],
            "GridVania": [(0, 96), (160, 96), (0, 192)],
            "LinearVertical": [(-1, -1)] * 3,
        }[layout]
    )


def test_checking_a_copy_leaves_out_the_examples_aloud_unless_they_have_changed():
    game = opened()
    copy = written(game, *game.project.examples)
    with pytest.warns(UserWarning, match="left out 1 of its levels, which are the game's examples"):
        assert len(read_levels(OUT, game)) == 1
    copy["levels"][0]["layerInstances"][1]["intGridCsv"][0] = 1
    OUT.write_text(json.dumps(copy))
    assert len(read_levels(OUT, game)) == 2


def test_a_checked_level_keeps_its_art_when_it_is_written_elsewhere():
    game = opened()
    first = written(game, shifted(game.project.examples[0]))["levels"][1]
    rlkernel_pcgrl.write_levels(rlkernel_pcgrl.check(OUT, game), "again.ldtk")
    again = documents.load(Path("again.ldtk"))["levels"][1]
    assert again["layerInstances"][2]["gridTiles"] == first["layerInstances"][2]["gridTiles"]
    assert entities(again)["Button"]["px"] == entities(first)["Button"]["px"]
    assert documents.fields_of(entities(again)["Guard"])["script"] == "art/guard.lua"


def test_examples_may_be_in_several_copies_of_one_project_but_not_in_two_projects():
    rules = castle.GAME.replace("art/castle.ldtk", "[art/castle.ldtk, other.ldtk]")
    other = castle.project()
    Path("other.ldtk").write_text(json.dumps(other))
    assert len(opened(rules=rules).project.examples) == 2
    other["defs"]["tilesets"][0]["identifier"] = "Cave"
    Path("other.ldtk").write_text(json.dumps(other))
    with pytest.warns(UserWarning, match="other.ldtk is another project"):
        assert opened(rules=rules).project is None


def test_a_reference_follows_its_entity_or_is_cleared():
    game = opened()
    (art,) = game.project.examples
    _, whole, open_plan = written(game, art, changed(art, "Gate", lambda _: None))["levels"]
    (field,), gate = entities(whole)["Button"]["fieldInstances"], entities(whole)["Gate"]["iid"]
    assert [(each["entityIid"], each["levelIid"]) for each in field["__value"]] == [
        (gate, whole["iid"])
    ]
    assert field["realEditorValues"] == [{"id": "V_String", "params": [gate]}]
    (field,) = entities(open_plan)["Button"]["fieldInstances"]
    assert field["__value"] == field["realEditorValues"] == []


@pytest.mark.parametrize(("right", "column"), [(-1, 8), (1, 9)])
def test_a_patrol_moves_with_its_guard_and_stops_at_a_wall(right, column):
    game = opened()
    art = changed(game.project.examples[0], "Guard", lambda each: each.moved(right, -1))
    patrol, _ = entities(written(game, art)["levels"][1])["Guard"]["fieldInstances"]
    assert patrol["__value"] == [{"cx": column, "cy": 2}]
    assert patrol["realEditorValues"][0]["params"] == [f"{column},2"]


def test_a_door_is_stretched_to_its_box():
    game = opened()
    art = changed(game.project.examples[0], "Gate", lambda e: attrs.evolve(e, box=(7, 2, 3, 1)))
    written(game, art)
    assert game.legend.rows(*read_levels(OUT, game))[2:4] == ["-#P....AAA#-", "-#.a....g.#-"]


def test_a_door_that_cannot_be_resized_is_repeated():
    project = castle.project()
    project["defs"]["entities"][2]["resizableX"] = False
    game = opened(project)
    art = changed(game.project.examples[0], "Gate", lambda e: attrs.evolve(e, box=(7, 2, 3, 1)))
    placed = written(game, art)["levels"][1]["layerInstances"][0]["entityInstances"]
    gates = [(*e["px"], e["width"], e["height"]) for e in placed if e["__identifier"] == "Gate"]
    assert gates == [(56, 16, 8, 8), (64, 16, 8, 8), (72, 16, 8, 8)]


def test_a_levels_name_cannot_lead_out_of_the_folder():
    project = castle.project() | {"externalLevels": True}
    project["levels"][0]["identifier"] = "../Hall"
    with pytest.raises(rlkernel.InputError, match="cannot name a file"):
        opened(project).project.files(OUT, 1)


def test_a_finer_layer_is_copied_cell_by_cell():
    project = castle.project()
    project["defs"]["layers"][2]["gridSize"] = 4
    paint = project["levels"][0]["layerInstances"][2]
    paint |= {"__gridSize": 4, "__cWid": 24, "__cHei": 14, "gridTiles": paint["gridTiles"][:1]}
    paint["gridTiles"][0]["px"] = [12, 16]
    game = opened(project, castle.GAME.replace(", matches: {empty: true}", ""))
    new = written(game, shifted(game.project.examples[0]))["levels"][1]
    assert [(t["px"], t["d"]) for t in new["layerInstances"][2]["gridTiles"]] == [([20, 16], [109])]


def test_a_map_is_drawn_with_its_rules_tiles_and_entities():
    project = opened().project
    centres = np.asarray(project.draw(project.examples[0]))[4::8, 4::8]
    seen = [tuple(centres[y, x]) for x, y in [(0, 0), (1, 1), (3, 2), (4, 2)]]
    assert seen == list(map(castle.colour, [castle.BLACK, castle.BRICK, castle.STONE, castle.CUP]))
    assert centres[2, 2, 1] > 150


def test_a_tileset_that_is_missing_is_drawn_in_its_saved_colours():
    document = castle.project()
    own = {"relPath": "tiles.aseprite", "cachedPixelData": {"averageColors": "f123" * 12}}
    document["defs"]["tilesets"][0] |= own
    project = opened(document).project
    with pytest.warns(UserWarning, match=r"cannot read .*tiles\.aseprite"):
        assert project.draw(project.examples[0]).getpixel((0, 0)) == (17, 34, 51, 255)


def test_an_item_with_no_entity_to_copy_is_refused():
    game = opened()
    guard = MapObject((2, 2), (2, 2, 1, 1), game.legend.index("guard"), None)
    with pytest.raises(rlkernel.InputError, match="no level has an entity for the guard"):
        written(game, attrs.evolve(game.project.examples[0], objects=[guard]))


def test_an_independent_reader_accepts_the_copy():
    game = opened()
    copy = written(game, shifted(game.project.examples[0]))
    for rules in values_of(copy, "rules"):  # Its schema is 1.4's; 1.5 renamed this field.
        rules[0]["tileIds"] = rules[0]["tileRectsIds"][0]
    assert [each.px_wid for each in ldtk_json_from_dict(copy).levels] == [96, 104]


@pytest.mark.skipif(not os.getenv("LDTK_SCHEMA"), reason="LDTK_SCHEMA names no JSON_SCHEMA.json")
def test_the_copy_is_valid_under_ldtks_schema():
    game = opened()
    schema = json.loads(Path(os.environ["LDTK_SCHEMA"]).read_text("utf-8"))
    assert jsonschema.Draft7Validator(schema).is_valid(written(game, *game.project.examples))
