"""Reading Tiled maps whose tiles and objects the game's file selects."""

import base64
from pathlib import Path

import numpy as np
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

import rlkernel
import rlkernel_pcgrl
from rlkernel_pcgrl.formats.reading import read_sketch
from rlkernel_pcgrl.formats.tiled import shapes
from rlkernel_pcgrl.loading.games import find_game

GAME = """
size: 4x3
art_layers: [Roofs]
tiles:
  floor: {symbol: ".", probability: 1, matches: {class: Bridge}}
  void: {symbol: "-", passable: false, matches: {empty: true}}
  wall: {symbol: "#", passable: false, matches: [{property: collides}, {collision: true}]}
  water: {symbol: "~", passable: false, matches: [{wang: Water}, {layer: Ponds}]}
  player: {symbol: P, matches: {name: Spawn}}
  key: {symbol: k, matches: {class: Item, property: kind=Key}}
  door: {symbol: D, opened_by: key, matches: {class: Gate}}
  exit: {symbol: E}
goals:
  route: {route: [player, exit], want: 1..}
"""
TILESET = """<tileset name="art" tilewidth="16" tileheight="16" tilecount="16" columns="4">
 <image source="art.png" width="64" height="64"/>
 <tile id="1"><properties><property name="collides" type="bool" value="true"/></properties></tile>
 <tile id="2"><properties><property name="collides" type="bool" value="false"/></properties></tile>
 <tile id="5" type="Bridge"/>
 <tile id="6"><objectgroup><object x="0" y="8" width="8" height="8"/></objectgroup></tile>
 <wangsets><wangset name="Coast" type="corner">
  <wangcolor name="Grass"/><wangcolor name="Water"/>
  <wangtile tileid="3" wangid="0,2,0,2,0,1,0,1"/><wangtile tileid="4" wangid="0,1,0,1,0,1,0,2"/>
 </wangset></wangsets>
</tileset>"""
GIDS = {symbol: gid for gid, symbol in enumerate("_grfwsbt")}
"""Nothing, grass, rock, flowers, water, shore, a bridge and a tree."""


def tiles(rows, attributes=""):
    data = ",".join(str(GIDS[symbol]) for symbol in rows.replace(" ", ""))
    return f'<layer width="4" height="3" {attributes}><data encoding="csv">{data}</data></layer>'


def objects(content, attributes=""):
    return f"<objectgroup {attributes}>{content}</objectgroup>"


GRASS = tiles("gggg gggg gggg", 'name="Ground"')


def write(layers, attributes=""):
    Path("game.yaml").write_text(GAME)
    Path("art.tsx").write_text(TILESET)
    Path("a.tmx").write_text(
        f'<map width="4" height="3" tilewidth="16" tileheight="16" {attributes}>'
        f'<tileset firstgid="1" source="art.tsx"/>{layers}</map>'
    )


def read(layers, attributes=""):
    write(layers, attributes)
    (level,) = rlkernel_pcgrl.check("a.tmx", "game.yaml")
    return " ".join(level.game.legend.rows(level.map))


@pytest.mark.parametrize(
    ("layers", "expected"),
    [
        (tiles("grfw sbt_ gggg"), ".#.~ ..#- ...."),
        (tiles("rwww gggg gggg") + tiles("f_b_ ____ ____"), "#~.~ .... ...."),
        (tiles("g___ gggg gggg") + tiles("rr__ ____ ____", 'name="roofs"'), ".--- .... ...."),
        (GRASS + f'<group name="Roofs">{tiles("r" * 12)}</group>', ".... .... ...."),
        (GRASS + tiles("r" * 12, 'parallaxx="0.5"'), ".... .... ...."),
        (GRASS + tiles("f" * 12, 'offsetx="40"'), ".... .... ...."),
        (GRASS + tiles("r" * 12, 'visible="0"'), ".... .... ...."),
        (GRASS + tiles("g___ ____ ____", 'name="Ponds" visible="0"'), "~... .... ...."),
        (GRASS + tiles("g___ ____ ____", 'name="Collisions" visible="0"'), "#... .... ...."),
    ],
    ids=range(9),
)
def test_the_topmost_selected_tile_decides_a_cell(layers, expected):
    assert read(layers) == expected


def item(kind):
    kind = f'<properties><property name="kind" value="{kind}"/></properties>'
    return f'<object type="Item" x="20" y="20">{kind}</object>'


@pytest.mark.parametrize(
    ("content", "attributes", "expected"),
    [
        (item("Key"), "", ".... .k.. ...."),
        (item("Gold") + '<object gid="3" x="-99" y="8"/>', "", ".... .... ...."),
        ('<object name="Spawn" x="48" y="0"><point/></object>', 'visible="0"', "...P .... ...."),
        ('<object type="player" x="8" y="8"/>', "", ".... .... ...."),
        ('<object type="exit" x="0" y="0" width="48" height="48"/>', "", ".... .E.. ...."),
        ('<object type="Gate" x="0" y="0" width="32" height="16"/>', "", "DD.. .... ...."),
        ('<object x="16" y="0" width="99" height="32"/>', 'name="Ponds"', ".~~~ .~~~ ...."),
        ('<object gid="7" x="0" y="48" width="64" height="32"/>', "", ".... .... ##.."),
        ('<object gid="2147483655" x="0" y="48" width="64" height="32"/>', "", ".... .... ..##"),
        (
            '<object><polygon points="0,0 55,0 0,45"/></object>',
            'name="Collision"',
            "###. ##.. #...",
        ),
        ('<object><polyline points="20,0 20,48"/></object>', 'name="Collision"', ".#.. .#.. .#.."),
    ],
    ids=range(11),
)
def test_objects_count_where_they_stand_or_collide(content, attributes, expected):
    assert read(GRASS + objects(content, attributes)) == expected


@given(st.lists(st.floats(1, 11), min_size=2, max_size=6))
def test_no_step_crosses_a_fence(heights):
    points = np.column_stack([np.linspace(-1, 13, len(heights)), heights])
    size, blocked = np.array([12, 12]), np.zeros((12, 12), bool)
    x, y = shapes.on_map(shapes.footprint(shapes.Outline(points, is_closed=False), size), size).T
    blocked[y, x] = True
    is_below = (np.arange(12)[:, None] + 0.5) > np.interp(np.arange(12) + 0.5, *points.T)
    is_on_it = np.isclose(np.arange(12)[:, None] + 0.5, np.interp(np.arange(12) + 0.5, *points.T))
    for side, shut in [(is_below, blocked | is_on_it), (is_below.T, (blocked | is_on_it).T)]:
        assert (shut[1:] | shut[:-1])[side[1:] != side[:-1]].all()


def test_a_sketch_keeps_its_empty_cells_free():
    write(tiles("gr__ ____ ____"))
    assert read_sketch("a.tmx", find_game("game.yaml"))[0].tolist() == [0, 2, -1, -1]


def chunk(x, y, gids):
    packed = base64.b64encode(zstandard.compress(np.array(gids, "<u4").tobytes())).decode()
    return f'<chunk x="{x}" y="{y}" width="2" height="2">{packed}</chunk>'


def infinite(*chunks):
    return f'<layer><data encoding="base64" compression="zstd">{"".join(chunks)}</data></layer>'


def test_an_infinite_map_is_cropped_to_its_tiles():
    ground = infinite(chunk(-2, 4, [0, 1, 0, 2]), chunk(0, 4, [1, 4, 1, 0]))
    spawn = '<object name="Spawn" x="-8" y="{}"/>'
    assert read(ground + objects(spawn.format(70)), 'infinite="1"') == "P.~ #.-"
    write(ground + objects(spawn.format(90)), 'infinite="1"')
    (level,) = rlkernel_pcgrl.check("a.tmx", "game.yaml")
    assert level.faults[0] == "the player at -1, 5 is inside the wall"
    with pytest.raises(rlkernel.InputError, match="the limit is 1000 a side"):
        read(infinite(chunk(0, 0, [1] * 4), chunk(10**8, 0, [1] * 4)), 'infinite="1"')


def test_an_example_with_an_unknown_tile_is_told_what_works_there():
    write(GRASS)
    Path("game.yaml").write_text(
        "size: 4x3\nexamples: a.tmx\ngoals: {all: {regions: passable, want: 1}}\n"
        "tiles: {floor: {symbol: .}, wall: {symbol: W, passable: false}}"
    )
    with pytest.raises(rlkernel.InputError, match="matches") as raised:
        find_game("game.yaml")
    assert "--tile-ids" not in str(raised.value)
