"""Tiled maps with items as objects, and with the corners of a tileset's Wang sets."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
import pytiled_parser
import pytmx
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

import rlkernel_pcgrl
from rlkernel_pcgrl.evaluation.checking import check_map
from rlkernel_pcgrl.games.binary import Binary
from tests.pcgrl import drawn
from tests.support import invoke

AROUND = [(-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)]
EVERY = list(itertools.product([0, 1], repeat=8))
WALLED = {
    "corner": [each for each in EVERY if not any(each[::2])],
    "edge": [each for each in EVERY if not any(each[1::2])],
    "mixed": [w for w in EVERY if all(w[i] <= w[i - 1] & w[(i + 1) % 8] for i in (1, 3, 5, 7))],
}
"""Which sides are wall, in each tile of a whole set. The first tile has none, and the last all."""
HORIZONTAL, VERTICAL, DIAGONAL = 1 << 31, 1 << 30, 1 << 29
MAZES = arrays(np.int8, (5, 6), elements=st.integers(0, 1), fill=st.nothing()).filter(np.any)


def tileset(kind, colours=("Walls", "floor"), kept=None, extra="", tiles="", file="art.tsx"):
    """Write a Wang set as Tiled does. With one colour, what is not wall is unset."""
    used = WALLED[kind][-1]
    ids = {
        number: [
            use * (1 if wall else 2 * (len(colours) > 1)) for wall, use in zip(w, used, strict=True)
        ]
        for number, w in enumerate(WALLED[kind])
        if kept is None or w in kept
    }
    listed = "".join(
        f'<wangcolor name="{c}" color="#ff0000" tile="-1" probability="1"/>' for c in colours
    )
    for number, wang_id in ids.items():
        if any(wang_id):
            listed += f'<wangtile tileid="{number}" wangid="{",".join(map(str, wang_id))}"/>'
    Path(file).write_text(
        '<tileset version="1.10" name="art" tilewidth="16" tileheight="16" tilecount="64" '
        f'columns="8">{extra}<image source="art.png" width="128" height="128"/>{tiles}<wangsets>'
        f'<wangset name="Set" type="{kind}" tile="-1">{listed}</wangset></wangsets></tileset>'
    )


def written(maze, folder=Path(), **options):
    """Write a maze, see that it reads back, and return its layers as pytiled_parser has them."""
    game = Binary()
    level = check_map(np.asarray(maze, np.int8), game)
    options |= {"tileset": folder / "art.tsx", "force": True}
    rlkernel_pcgrl.write_levels([level], folder / "a.tmx", **options)
    (again,) = rlkernel_pcgrl.check(folder / "a-001.tmx", game)
    assert np.array_equal(again.map, maze)
    return {layer.name: layer for layer in pytiled_parser.parse_map(folder / "a-001.tmx").layers}


def walls_of(gid, kind):
    """Return the sides of a tile that are wall, once its picture is flipped as its id says."""
    picture = np.zeros((3, 3), int)
    rows, columns = np.array(AROUND).T + 1
    picture[rows, columns] = WALLED[kind][(gid & 0xFFFFFFF) - 1]
    for flag, flip in [(DIAGONAL, np.transpose), (HORIZONTAL, np.fliplr), (VERTICAL, np.flipud)]:
        picture = flip(picture) if gid & flag else picture
    return tuple(picture[rows, columns])


def assert_outlined(maze, layers, kind):
    if kind == "corner":
        assert layers["corners"].offset == (8, 8)
        for y, x in np.ndindex(maze.shape[0] - 1, maze.shape[1] - 1):
            gid = layers["corners"].data[y][x]
            cells = maze[y, x + 1], maze[y + 1, x + 1], maze[y + 1, x], maze[y, x]
            assert (walls_of(gid, kind)[1::2] if gid else (0,) * 4) == cells
        return
    for y, x in np.argwhere(maze[1:-1, 1:-1]) + 1:
        near = [maze[y + dy, x + dx] for dy, dx in AROUND]
        for corner in (1, 3, 5, 7):
            near[corner] &= near[corner - 1] & near[(corner + 1) % 8] & (kind == "mixed")
        wanted = tuple(near) if any(near) else WALLED[kind][-1]
        assert walls_of(layers["level"].data[y][x], kind) == wanted


@pytest.mark.parametrize("kind", WALLED)
@pytest.mark.parametrize("colours", [("Solid", "empty"), ("Rock", "Sand"), ("solids",)])
@given(maze=MAZES)
@settings(max_examples=8)
def test_each_wall_gets_the_piece_that_fits_its_neighbours(tmp_path_factory, kind, colours, maze):
    folder = tmp_path_factory.getbasetemp()
    tileset(kind, colours, file=folder / "art.tsx")
    ids = {
        "Solid": {},
        "Rock": {"solid": len(WALLED[kind]) - 1, "empty": 0},
        "solids": {"empty": 0},
    }
    assert_outlined(maze, written(maze, folder, tile_ids=ids[colours[0]], wall=False), kind)


@pytest.mark.parametrize("kind", WALLED)
def test_a_set_is_made_whole_by_the_turns_and_flips_that_it_allows(kind):
    def forms(number):
        return {walls_of(number + 1 | flags << 29, kind) for flags in range(8)}

    kept = {min(forms(number)) for number in range(len(WALLED[kind]))}
    allowed = '<transformations hflip="1" vflip="0" rotate="1" preferuntransformed="0"/>'
    tileset(kind, ("solid", "empty"), kept, allowed)
    maze = (np.random.default_rng(0).random((20, 20)) < 0.65).astype(np.int8)
    assert_outlined(maze, written(maze, wall=False), kind)


@pytest.mark.parametrize("kind", WALLED)
@pytest.mark.parametrize("colours", [("solid", "empty"), ("solid",)])
def test_a_set_that_lacks_pieces_still_gives_the_same_level(kind, colours):
    tileset(kind, colours, [*WALLED[kind][::3], WALLED[kind][-1]])
    maze = np.random.default_rng(1).integers(0, 2, (12, 12))
    layers = written(maze, tile_ids={"empty": 0})
    assert len({gid for layer in layers.values() for row in layer.data for gid in row}) > 4


def painted(corners):
    """Write the map that Tiled's terrain brush leaves, given which corners are wall."""
    rows = np.array([[symbol == "#" for symbol in row] for row in corners.split()], int)
    gids = [
        1 + WALLED["corner"].index((0, b, 0, d, 0, c, 0, a))
        for y, x in np.ndindex(len(rows) - 1, rows.shape[1] - 1)
        for a, b, c, d in [rows[y : y + 2, x : x + 2].ravel()]
    ]
    Path("painted.tmx").write_text(
        f'<map width="{rows.shape[1] - 1}" height="{len(rows) - 1}" tilewidth="16" tileheight="16">'
        '<tileset firstgid="1" source="art.tsx"/>'
        f'<layer><data encoding="csv">{",".join(map(str, gids))}</data></layer></map>'
    )
    return rows[:-1, :-1], np.reshape(gids, rows[1:, 1:].shape)


def test_a_map_painted_with_a_corner_set_keeps_its_walls_and_its_gate():
    tileset("corner", ("solid", "empty"))
    maze, gids = painted("....... ....... ###.### ###.### ....... .......")
    (level,) = rlkernel_pcgrl.check("painted.tmx", "binary")
    assert (level.map.tolist(), level.stats["regions"]) == (maze.tolist(), 1)
    again = np.array(written(level.map, wall=False)["corners"].data)
    assert np.array_equal(again[:-1, :-1], gids[:-1, :-1])


def test_two_colours_of_a_corner_set_can_stand_for_one_tile():
    wang_ids = [(1, 1, 1, 1), (2, 2, 2, 2), (3, 3, 3, 3), (1, 1, 3, 3), (3, 3, 1, 1)]
    wang = {
        "colors": [{"name": name} for name in ("Sand", "Brick", "Rock")],
        "wangtiles": [
            {"tileid": n, "wangid": [side for corner in corners for side in (0, corner)]}
            for n, corners in enumerate(wang_ids)
        ],
    }
    document = {"width": 5, "height": 1, "layers": [{"data": [1, 5, 3, 4, 2]}]}
    document["tilesets"] = [{"firstgid": 1, "wangsets": [wang]}]
    Path("a.tmj").write_text(json.dumps(document))
    found = rlkernel_pcgrl.check("a.tmj", "binary", tile_ids={"empty": 0, "solid": [1, 2]})
    assert drawn.rows(found) == [["..###"]]


def test_clear_pieces_lie_on_floor_and_a_pillar_can_have_its_own_tile():
    maze = [[0, 0, 0, 1], [0, 1, 0, 1], [0, 0, 0, 1]]
    tileset("mixed", ("solid",), tiles='<tile id="0" type="empty"/><tile id="60" type="solid"/>')
    layers = written(maze, wall=False)
    assert (layers["backdrop"].data, layers["level"].data[1][1]) == (maze, 61)
    assert list(written(maze, wang=False)) == ["level"]
    assert np.unique(written(maze, wang=False)["level"].data).tolist() == [1, 61]


def test_tiles_that_fit_alike_are_drawn_by_their_probability_from_a_json_tileset():
    wang = {
        "colors": [{"name": "solid"}, {"name": "empty"}],
        "wangtiles": [{"tileid": n, "wangid": [1 + (n > 0), 0] * 4} for n in range(4)],
    }
    chances = [{"id": 2, "probability": 0.25}, {"id": 3, "probability": 0}]
    art = {"tilewidth": 8, "tileheight": 8, "tiles": chances, "wangsets": [wang]}
    Path("art.tsj").write_text(json.dumps(art))
    levels = drawn.levels("binary", ("." * 40 + "\n") * 25)
    rlkernel_pcgrl.write_levels(levels, "a.tmj", tileset="art.tsj", wall=False)
    (layer,) = json.loads(Path("a-001.tmj").read_text())["layers"]
    assert np.bincount(layer["data"], minlength=5) == pytest.approx([0, 0, 800, 200, 0], rel=0.2)


def test_items_are_objects_with_clear_pictures_above_their_ground():
    levels = drawn.levels(drawn.DUNGEON, drawn.FLOORS)
    flags = ["--game", "game.yaml", "--objects", "--out", "a.tmx"]
    assert invoke("pcgrl", "convert", "drawn.txt", *flags).exit_code == 0
    tiled = pytmx.TiledMap("a-001.tmx")
    assert {each.type: (each.y // 24 - 1, each.x // 24 - 1) for each in tiled.objects} == {
        levels[0].game.legend.names[tile]: cell
        for cell, tile in np.ndenumerate(levels[0].map)
        if tile in levels[0].game.items
    }
    assert [tiled.get_tile_properties(x, y, 0)["type"] for x, y in [(5, 2), (1, 5)]] == [
        "grass",
        "floor",
    ]
    file, (left, *_), _ = tiled.get_object_by_name("key2").image
    with Image.open(file) as tiles:
        assert tiles.getpixel((left, 0))[3] == 0


@pytest.mark.parametrize("suffix", ["tmx", "tmj"])
@pytest.mark.parametrize("kind", WALLED)
@pytest.mark.parametrize("alignment", ["unspecified", "center", "topleft"])
def test_objects_need_no_picture_and_read_back_with_any_terrain(suffix, kind, alignment):
    levels = drawn.levels(drawn.DUNGEON, drawn.FLOORS)
    tileset(kind)
    art = Path("art.tsx").read_text().replace("columns", f'objectalignment="{alignment}" columns')
    Path("art.tsx").write_text(art)
    ids = {"water": 50, "grass": 51, "spikes": 52, "key1": 53}
    rlkernel_pcgrl.write_levels(
        levels, f"a.{suffix}", tileset="art.tsx", tile_ids=ids, objects=True
    )
    files = sorted(Path().glob(f"a-*.{suffix}"))
    again = [level for file in files for level in rlkernel_pcgrl.check(file, "game.yaml")]
    assert drawn.rows(again) == drawn.rows(levels)
    items = pytiled_parser.parse_map(files[0]).layers[-1].tiled_objects
    assert [each.name for each in items if hasattr(each, "gid")] == ["key1"]


def test_an_item_on_ground_that_a_corner_set_lacks_is_not_in_a_wall():
    levels = drawn.levels(drawn.DUNGEON, ",,,,,\n,P,,E\n,,,,,")
    tileset("corner", ("floor",))
    ids = {name: 48 + n for n, name in enumerate(levels[0].game.legend.names) if n}
    rlkernel_pcgrl.write_levels(levels, "a.tmx", tileset="art.tsx", tile_ids=ids)
    (again,) = rlkernel_pcgrl.check("a-001.tmx", "game.yaml")
    assert (drawn.rows([again]), again.playable) == (drawn.rows(levels), True)


def test_a_crate_on_its_target_is_two_objects():
    levels = drawn.levels("sokoban", "+C*.")
    rlkernel_pcgrl.write_levels(levels, "a.tmx", objects=True, wall=False)
    found = [(each.x // 24, each.type) for each in pytmx.TiledMap("a-001.tmx").objects]
    assert found == [(0, "target"), (1, "crate"), (2, "target"), (0, "player"), (2, "crate")]
    assert drawn.rows(rlkernel_pcgrl.check("a-001.tmx", "sokoban")) == [["+C*."]]


def test_a_pit_is_left_open():
    levels = drawn.levels(drawn.PLATFORMER, drawn.GAP)
    rlkernel_pcgrl.write_levels(levels, "a.tmx")
    (layer,) = pytiled_parser.parse_map(Path("a-001.tmx")).layers
    assert layer.data[-1] == [2, 2, 2, 2, 1, 1, 2, 2, 2, 2, 2]
    assert drawn.rows(rlkernel_pcgrl.check("a-001.tmx", "game.yaml")) == drawn.rows(levels)
