"""Which tile is in which cell, by Tiled's rules for drawing."""

import json
from pathlib import Path

import pytest

import rlkernel
import rlkernel_pcgrl
from rlkernel_pcgrl.formats.reading import read_sketch
from rlkernel_pcgrl.loading.games import find_game

KEY = 'gid="4" x="16" y="32"'
FLOOR, WALL = 'gid="1" x="16" y="33"', 'gid="2" x="16" y="32"'
MIDDLE = '<data encoding="csv">0,0,0, 0,4,0, 0,0,0</data>'
TEMPLATE = '<template><tileset firstgid="5" source="../art.tsx"/><object gid="8" {}/></template>'


def read(layers, tileset="", inside="", game="zelda", orientation="orthogonal", **options):
    """The rows of a 3 × 3 map of 16-pixel cells, as a sketch."""
    rules = find_game(game)
    tiles = "".join(f'<tile id="{n}" type="{name}"/>' for n, name in enumerate(rules.legend.names))
    size = "" if "tilewidth" in tileset else 'tilewidth="16" tileheight="16"'
    Path("art.tsx").write_text(f"<tileset {size} {tileset}>{inside}{tiles}</tileset>", "utf-8")
    Path("a.tmx").write_text(
        f'<map orientation="{orientation}" width="3" height="3" tilewidth="16" tileheight="16">'
        f'<tileset firstgid="1" source="art.tsx"/>{layers}</map>',
        "utf-8",
    )
    symbols = [*rules.legend.symbols, "?"]
    sketch = read_sketch("a.tmx", rules, **options)
    return " ".join("".join(symbols[tile] for tile in row) for row in sketch)


def objects(*attributes, layer=""):
    elements = "".join(f"<object {each}/>" for each in attributes)
    return f"<objectgroup {layer}>{elements}</objectgroup>"


def test_a_key_placed_by_its_top_left_corner_is_behind_the_wall():
    ground = '<layer><data encoding="csv">3,1,5, 2,2,2, 1,1,1</data></layer>'
    layers = ground + objects(f'{KEY} width="16" height="16"')
    assert read(layers, 'objectalignment="topleft"') == "P.D ### .K."
    assert not next(rlkernel_pcgrl.check("a.tmx", "zelda")).playable


@pytest.mark.parametrize(("row", "y"), [("top", 16), ("", 24), ("bottom", 32)])
@pytest.mark.parametrize(("column", "x"), [("left", 16), ("", 24), ("right", 32)])
@pytest.mark.parametrize("nudge", [-7, 7])
def test_each_alignment_is_honoured(row, y, column, x, nudge):
    layers = objects(f'gid="4" x="{x + nudge}" y="{y + nudge}"')
    assert read(layers, f'objectalignment="{row + column or "center"}"') == "??? ?K? ???"


@pytest.mark.parametrize(
    ("layers", "expected"),
    [
        (f'<layer offsetx="16">{MIDDLE}</layer>', "??? ??K ???"),
        (f'<layer offsetx="3" offsety="-8">{MIDDLE}</layer>', "??? ?K? ???"),
        (f'<group offsety="-6"><layer offsety="-6">{MIDDLE}</layer></group>', "?K? ??? ???"),
        ('<group offsetx="-16">' + objects(KEY, layer='offsety="16"') + "</group>", "??? ??? K??"),
        (f'<layer opacity="0">{MIDDLE}</layer>' + objects(f'{KEY} visible="0"'), "??? ??? ???"),
        (objects(f'{KEY} rotation="90"'), "??? ??? ?K?"),
        (objects(f'{KEY} rotation="-90"'), "??? K?? ???"),
        (objects(f'gid="{4 + (3 << 30)}" x="16" y="32"'), "??? ?K? ???"),
        (objects('gid="2" x="0" y="32" width="48" height="16"'), "??? ### ???"),
        (objects('gid="4" x="2" y="14" width="6" height="6"'), "K?? ??? ???"),
        (objects(f'{KEY} type="Bat"'), "??? ?B? ???"),
        (objects('class="player" x="40" y="5"'), "??P ??? ???"),
        (objects('type="solid" x="16" y="0" width="16" height="48"'), "?#? ?#? ?#?"),
        (objects(FLOOR, WALL), "??? ?.? ???"),
        (objects(FLOOR, WALL, layer='draworder="index"'), "??? ?#? ???"),
    ],
    ids=range(15),
)
def test_layers_and_objects_are_where_tiled_draws_them(layers, expected):
    assert read(layers) == expected


@pytest.mark.parametrize("layers", [f"<layer>{MIDDLE}</layer>", objects(KEY)])
def test_a_tilesets_offset_and_size_count(layers):
    assert read(layers, inside='<tileoffset x="16" y="-16"/>') == "??K ??? ???"
    assert read(layers, inside='<tileoffset y="16"/>', tile_ids={"bat": 3}) == "??? ??? ?B?"
    assert read(layers, 'tilewidth="16" tileheight="32"') == "??? ?K? ???"


def test_an_object_takes_from_its_template_what_it_does_not_say():
    Path("parts").mkdir()
    Path("parts/key.tx").write_text(TEMPLATE.format('rotation="90"'), "utf-8")
    Path("parts/hidden.tx").write_text(TEMPLATE.format('visible="0"'), "utf-8")
    Path("parts/spawn.tj").write_text('{"object": {"type": "player", "point": true}}', "utf-8")
    layers = objects(
        'template="parts/key.tx" x="0" y="0"',
        'template="parts/key.tx" x="16" y="32" rotation="0" gid="5"',
        'template="parts/hidden.tx" x="32" y="16"',
        'template="parts/spawn.tj" x="40" y="40"',
    )
    assert read(layers) == "K?? ?D? ??P"
    assert read(layers, tile_ids={"bat": 3}) == "B?? ?D? ??P"


def test_json_is_placed_by_the_same_rules():
    tileset = {"firstgid": 1, "objectalignment": "topleft", "tileoffset": {"x": 16, "y": 0}}
    key = {"gid": 1, "x": 0, "y": 0, "width": 16, "height": 16, "type": "", "visible": True}
    layer = {"type": "objectgroup", "x": 0, "y": 0, "offsety": 16, "objects": [key]}
    document = {"width": 2, "height": 2, "tilewidth": 16, "tileheight": 16, "layers": [layer]}
    document["tilesets"] = [tileset | {"tiles": [{"id": 0, "type": "key"}]}]
    Path("a.tmj").write_text(json.dumps(document), "utf-8")
    assert read_sketch("a.tmj", find_game("zelda")).tolist() == [[-1, -1], [-1, 3]]


def test_a_crate_or_the_player_does_not_hide_a_target():
    below, above = (
        f'<layer><data encoding="csv">{row}, 0,0,0, 0,0,0</data></layer>'
        for row in ("5,5,4", "4,3,5")
    )
    assert read(below + above, game="sokoban") == "*+* ??? ???"


@pytest.mark.parametrize(
    ("layers", "options", "message"),
    [
        (f'<layer name="a" offsetx="32">{MIDDLE}</layer>', {}, "'a' has tiles that an offset"),
        (f'<layer offsety="-16">{MIDDLE}</layer>', {"orientation": "isometric"}, "is isometric"),
        (f'<group parallaxx="0.5"><layer>{MIDDLE}</layer></group>', {}, "has parallax"),
        (f'<layer x="1">{MIDDLE}</layer>', {}, "an x or y other than 0"),
        (f'<layer width="9" height="1">{MIDDLE}</layer>', {}, "another width or height"),
        ('<layer><data encoding="csv"><chunk>1</chunk></data></layer>', {}, "in chunks"),
        (objects(f'id="7" {KEY} width="32" height="32"'), {}, r"\(ID 7\) that covers 4 cells"),
        (objects('gid="4" x="8" y="32"'), {}, "halfway between two cells"),
        (objects('gid="4" x="0" y="0"'), {}, "off the map"),
        (objects(KEY), {"orientation": "isometric"}, "in an isometric map"),
        (objects(KEY), {"tileset": 'objectalignment="middle"'}, "no objectalignment 'middle'"),
        (objects('template="gone.tx"'), {}, "cannot read gone.tx"),
        (
            f"<layer>{MIDDLE}</layer>",
            {"tileset": 'tilewidth="16" tileheight="32"', "inside": '<tileoffset y="-16"/>'},
            "tileoffset draws outside their cells",
        ),
    ],
    ids=range(13),
)
def test_what_has_no_one_cell_is_refused_by_name(layers, options, message):
    with pytest.raises(rlkernel.InputError, match=message):
        read(layers, **options)
