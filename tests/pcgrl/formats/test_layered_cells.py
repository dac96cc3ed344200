"""Cells in which an editor's layers hold several things: clashes, and collision boxes."""

import json
from pathlib import Path

import pytest

import rlkernel
import rlkernel_pcgrl
from rlkernel_pcgrl.formats.reading import read_sketch
from rlkernel_pcgrl.loading.games import find_game
from tests.pcgrl import drawn
from tests.pcgrl.formats.test_ldtk import entity, theirs
from tests.support import invoke

BOX = 'x="16" y="0" width="16" height="48"'
OPEN = "... ... ..."


def write(*layers, game="zelda"):
    """Write a 3 × 3 map. A layer is XML, or rows of symbols with ``_`` for no tile."""
    if "\n" in game:
        Path("game.yaml").write_text(game)
        game = "game.yaml"
    legend = find_game(game).legend
    gids = {"_": 0, "!": 99} | {symbol: n for n, symbol in enumerate(legend.symbols, 1)}

    def xml(layer):
        if isinstance(layer, str) and layer.startswith("<"):
            return layer
        rows, attributes = (layer, "") if isinstance(layer, str) else layer
        data = ",".join(str(gids[symbol]) for symbol in rows.replace(" ", ""))
        return f'<layer {attributes}><data encoding="csv">{data}</data></layer>'

    tiles = "".join(f'<tile id="{n}" type="{name}"/>' for n, name in enumerate(legend.names))
    Path("a.tmx").write_text(
        '<map width="3" height="3" tilewidth="16" tileheight="16">'
        f'<tileset firstgid="1">{tiles}</tileset>{"".join(map(xml, layers))}</map>'
    )
    return game


def checked(*layers, game="zelda"):
    (level,) = rlkernel_pcgrl.check("a.tmx", write(*layers, game=game))
    return level


def rows_of(level):
    return " ".join(level.game.legend.rows(level.map))


def shapes(*attributes, layer=""):
    return f"<objectgroup {layer}>{''.join(f'<object {a}/>' for a in attributes)}</objectgroup>"


def middle(*classes):
    return shapes(*(f'type="{name}" x="24" y="24"' for name in classes))


@pytest.mark.parametrize(
    ("layers", "fault"),
    [
        (["P.. .#. ..D", shapes('gid="4" x="16" y="32"')], "key at 1, 1 is inside the solid"),
        (["P.. .#. ..D", "___ _K_ ___"], "key at 1, 1 is inside the solid"),
        (["P.K .B. ..D", "___ _#_ ___"], "bat at 1, 1 is inside the solid"),
        ([middle("player"), "K.. .#. ..D"], "player at 1, 1 is inside the solid"),
        (["P.. .K. ..D", middle("collision")], "key at 1, 1 is inside the solid"),
        (["P.. .B. ..D", middle("key")], "bat and the key at 1, 1 are in one cell"),
        (["P.. .B. ..D", "___ _K_ ___"], "key and the bat at 1, 1 are in one cell"),
        (["P.. ... ..D", middle("key", "key")], "key and the key at 1, 1 are in one cell"),
    ],
    ids=range(8),
)
def test_a_clash_makes_a_level_unplayable_and_names_its_cell(layers, fault):
    level = checked(*layers)
    assert (level.playable, level.win, level.meets_every_goal) == (False, False, False)
    assert level.faults[0] == f"the {fault}"


@pytest.mark.parametrize(
    "layers",
    [
        ["P.. .K. ..#", "___ ___ __D"],
        ["### ### ###", OPEN, "P__ _K_ __D"],
        ["P.. .K. ..D", middle("key")],
        [middle("key"), "P.. ... ..D"],
        ["P.B .K. ..D", "__. ___ ___"],
    ],
    ids=["door in a wall", "floor over wall", "marker", "object below floor", "painted out"],
)
def test_what_is_no_clash(layers):
    level = checked(*layers)
    assert (rows_of(level), level.playable) == ("P.. .K. ..D", True)


@pytest.mark.parametrize(("symbol", "name"), [("~", "water"), ("^", "spikes")])
def test_an_item_clashes_with_any_terrain_that_no_way_crosses(symbol, name):
    level = checked(f"P.. .{symbol}. ..E", middle("treasure"), game=drawn.DUNGEON)
    assert level.faults == [f"the treasure at 1, 1 is inside the {name}"]


def test_a_ladder_behind_an_item_is_left_out_aloud():
    with pytest.warns(UserWarning, match="left out: the ladder behind each player"):
        assert checked("... .HE ###", middle("player"), game=drawn.PLATFORMER).playable


def test_a_target_holds_a_crate_or_the_player_but_not_both():
    assert rows_of(checked("P.. .T. ...", middle("crate"), game="sokoban")) == "P.. .*. ..."
    assert "1, 1 are in one" in checked("... .*. ...", middle("player"), game="sokoban").faults[0]
    assert "1, 1 is inside" in checked("P.. .#. ...", "___ _*_ ___", game="sokoban").faults[0]


def test_a_clash_is_refused_wherever_it_would_be_lost():
    write("P.. .#. ..D", middle("key"))
    message = "the key at 1, 1 is inside the solid"
    assert f"not playable: {message}" in invoke("pcgrl", "check", "a.tmx", "--game", "zelda").stdout
    result = invoke("pcgrl", "convert", "a.tmx", "--game", "zelda", "--out", "b.txt")
    assert (message in result.stderr, Path("b.txt").exists()) == (True, False)
    with pytest.raises(rlkernel.InputError, match=message):
        read_sketch("a.tmx", find_game("zelda"))


def test_an_item_may_lie_on_counted_terrain_in_an_example():
    write("P,, ,,, ..E", middle("treasure"), game=drawn.DUNGEON)
    Path("game.yaml").write_text(
        f"examples: [a.tmx]\n{drawn.DUNGEON}  lawn: {{count: grass, want: 1..}}"
    )
    game = find_game("game.yaml")
    assert game.legend.rows(game.example_levels[0]) == ["P,,", ",$,", "..E"]


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"entities": [entity("Key", [48, 0])]}, "the key at 3, 0 is inside the solid"),
        (
            {"entities": [entity("Key", [0, 0])], "values": ["floor"]},
            "the key at 0, 0 is inside the solid",
        ),
        (
            {"entities": [entity("Key", [0, 0]), entity("Collider", [0, 0])]},
            "the key at 0, 0 is inside the solid",
        ),
        (
            {"entities": [entity("Key", [16, 0]), entity("Bat", [24, 8])]},
            "the key and the bat at 1, 0 are in one cell",
        ),
    ],
    ids=range(4),
)
def test_ldtks_entities_clash_alike(options, fault):
    Path("a.ldtk").write_text(json.dumps(theirs(**options)))
    (level,) = rlkernel_pcgrl.check("a.ldtk", "zelda")
    assert (level.playable, level.faults[0]) == (False, fault)


@pytest.mark.parametrize("below", [False, True])
@pytest.mark.parametrize(
    "boxes",
    [
        shapes(f'type="collision" {BOX}'),
        shapes(f'class="Wall" {BOX}'),
        shapes(f'name="Collider 3" {BOX}'),
        shapes(f'type="solid" visible="0" {BOX}'),
        shapes(BOX, layer='name="Blocked"'),
        shapes(BOX, layer='name="Walls" visible="0"'),
        f'<group name="Collision Layer" opacity="0">{shapes(BOX)}</group>',
        shapes('x="16" y="-99" width="16" height="999"', layer='class="collisions"'),
        ("_!_ _!_ _!_", 'name="Collision" visible="0"'),
        ("_#_ _#_ _#_", 'name="Collision"'),
    ],
    ids=range(10),
)
def test_collision_boxes_are_wall(boxes, below):
    level = checked(*[OPEN, boxes][:: -1 if below else 1], game="binary")
    assert (rows_of(level), level.stats["regions"]) == (".#. .#. .#.", 2)


def test_a_collision_box_leaves_water_as_it_is():
    level = checked("P~E .~. ...", shapes(f'type="collision" {BOX}'), game=drawn.DUNGEON)
    assert rows_of(level) == "P~E .~. .#."


def test_a_shape_is_known_by_its_name_and_others_are_skipped_aloud():
    others = shapes('name="key" x="4" y="4"', f'type="Trigger" {BOX}', BOX, layer='name="Zones"')
    with pytest.warns(UserWarning, match="shapes on the layer 'Zones', the Class Trigger"):
        assert rows_of(checked(OPEN, others)) == "K.. ... ..."
    write("P.. .K. B.D", shapes(f'type="Trigger" {BOX}'))
    assert invoke("pcgrl", "convert", "a.tmx", "--game", "zelda", "--out", "b.txt").exit_code == 0
