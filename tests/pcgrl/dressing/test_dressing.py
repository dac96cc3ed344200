"""New maps in the art of their examples."""

import collections
import json
import shutil
from pathlib import Path

import attrs
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import rlkernel
import rlkernel_pcgrl
from rlkernel_pcgrl.dressing import dress
from rlkernel_pcgrl.loading.games import find_game
from tools.pcgrl import town

GAMES = Path(rlkernel_pcgrl.__file__).with_name("games")
VILLAGE = str(town.FOLDER / "town.yaml")


def pairs(artwork):
    return [
        (number, axis, a, b)
        for number, layer in enumerate(artwork.layers)
        for axis, lines in enumerate([layer, layer.T])
        for a, b in zip(lines[:-1].flat, lines[1:].flat, strict=True)
        if a or b
    ]


def share_seen(game, artworks):
    known = {pair for example in game.project.examples for pair in pairs(example)}
    return np.mean([pair in known for artwork in artworks for pair in pairs(artwork)])


@pytest.fixture(scope="module")
def villages():
    return rlkernel_pcgrl.generate(VILLAGE, 3)


def test_the_ground_joins_as_it_does_in_the_example(villages):
    assert share_seen(villages[0].game, [level.art for level in villages]) > 0.95


def test_each_roof_has_all_of_its_house(villages):
    def houses(artwork):
        """Return each tile of a roof, and whether any part of a prop is just below it."""
        tops, goes_on = artwork.layers[-1, :-1], artwork.layers[1:, 1:].any(0)
        return zip(tops[tops > 0], goes_on[tops > 0], strict=True)

    drawn = set(houses(villages[0].game.project.examples[0]))
    made = {each for level in villages for each in houses(level.art)}
    assert len(made) > 5
    assert made <= drawn


def test_props_are_about_as_dense_but_lie_elsewhere(villages):
    (example,) = villages[0].game.project.examples
    for level in villages:
        assert (
            0.6
            < np.count_nonzero(level.art.layers[1:]) / np.count_nonzero(example.layers[1:])
            < 1.5
        )
        props = example.layers[1] != 0
        assert (level.art.layers[1] == example.layers[1])[props].mean() < 0.5


def test_all_the_ground_is_in_reach_as_in_the_example(villages):
    for level in villages:
        assert ndimage.label(level.map != level.game.legend.wall)[1] == 1


def test_the_maps_read_back_as_their_levels_with_the_objects_fields(villages):
    rlkernel_pcgrl.write_levels(villages, "new.tmj")
    for number, level in enumerate(villages, 1):
        (back,) = rlkernel_pcgrl.check(file := Path(f"new-00{number}.tmj"), VILLAGE)
        assert back.meets_every_goal
        assert np.array_equal(back.map, level.map)
        objects = [
            o for each in json.loads(file.read_text())["layers"] for o in each.get("objects", [])
        ]
        assert all(each["properties"] for each in objects if each["type"] == "Chest")
        assert (
            collections.Counter(each["type"] for each in objects)["Chest"] == level.stats["chests"]
        )


def test_a_seed_gives_the_same_art_in_any_number_of_processes(villages):
    for one, other in zip(villages, rlkernel_pcgrl.generate(VILLAGE, 3, jobs=2), strict=True):
        assert np.array_equal(one.art.layers, other.art.layers)


def test_a_sketchs_tiles_stay_at_another_size():
    rows = [["?"] * 26 for _ in range(30)]
    rows[15][4:22], rows[3][3] = "." * 18, "P"
    Path("sketch.txt").write_text("\n".join(map("".join, rows)))
    (level,) = rlkernel_pcgrl.generate(VILLAGE, 1, sketch="sketch.txt")
    made = level.game.legend.rows(level.map)
    assert (made[15][4:22], made[3][3]) == ("." * 18, "P")
    assert level.art.layers.shape[1:] == (30, 26)


def test_where_nothing_blocks_maps_still_differ():
    shutil.copytree(town.FOLDER, "town")
    Path("town/open.yaml").write_text(
        "size: 20x20\nexamples: town.tmx\n"
        "tiles: {floor: {symbol: .}, wall: {symbol: x, passable: false, matches: {layer: None}}}\n"
        "goals: {regions: {regions: passable, want: 1}}"
    )
    levels = rlkernel_pcgrl.generate("town/open.yaml", 3)
    assert len({level.art.layers.tobytes() for level in levels}) == 3


def painted(name):
    """Return a shipped game whose examples are Tiled maps, with walls that show their open sides.

    Its items are left out of them, and so is any tile but the floor and the wall.
    """
    plain = find_game(GAMES / f"{name}.yaml")
    Image.new("RGB", (17 * 8, 8)).save("tiles.png")
    sizes = {"tilewidth": 8, "tileheight": 8}
    tileset = {"firstgid": 1, "name": "tiles", "image": "tiles.png", "columns": 17, **sizes}
    tileset |= {"imagewidth": 17 * 8, "imageheight": 8, "tilecount": 17}
    for number, level in enumerate(plain.example_levels):
        shape = {"height": len(level), "width": level.shape[1]}
        gids = walls(np.isin(level, plain.legend.solid)).ravel().tolist()
        layer = {"type": "tilelayer", "name": "Ground", "data": gids, **shape}
        document = {"type": "map", "layers": [layer], "tilesets": [tileset], **shape, **sizes}
        Path(f"{number}.tmj").write_text(json.dumps(document))
    text = (GAMES / f"{name}.yaml").read_text().replace(f"{name}.txt", '"*.tmj"')
    Path("game.yaml").write_text(text.replace('"#",', '"#", matches: {ids: 1..16},'))
    return find_game("game.yaml")


def walls(is_wall):
    sides = ndimage.correlate(
        is_wall * 1, [[0, 1, 0], [8, 0, 2], [0, 4, 0]], mode="constant", cval=1
    )
    return np.where(is_wall, 2 + sides, 1)


@pytest.mark.parametrize("name", ["crypt", "keep"])
def test_a_dungeon_with_locks_gets_the_right_piece_for_each_wall(name):
    game = painted(name)
    levels = rlkernel_pcgrl.generate("game.yaml", 2)
    rlkernel_pcgrl.write_levels(levels, "new/floor.tmj")
    for number, level in enumerate(levels, 1):
        (back,) = rlkernel_pcgrl.check(f"new/floor-00{number}.tmj", "game.yaml")
        assert back.meets_every_goal
        (layer,) = json.loads(Path(f"new/floor-00{number}.tmj").read_text())["layers"][:1]
        right = walls(level.map == game.legend.wall).ravel() == layer["data"]
        assert right.mean() > 0.99


def test_a_tile_that_no_example_shows_is_refused_by_name():
    game = painted("crypt")
    level = game.example_levels[0].copy()
    level[5, 5] = game.legend.index("water")
    with pytest.raises(rlkernel.InputError, match="no example has a water"):
        dress(game, level)


def test_a_start_map_keeps_its_art_and_gains_objects(villages):
    game, drawn = villages[0].game, villages[0].art
    bare = attrs.evolve(drawn, objects=[each for each in drawn.objects if each.tile is None])
    level = attrs.evolve(villages[0], map=drawn.terrain, art=bare)
    rlkernel_pcgrl.write_levels([level], "mine/map.tmx")
    levels = rlkernel_pcgrl.generate(VILLAGE, 2, start_maps="mine")
    assert len(levels) == 2
    rlkernel_pcgrl.write_levels(levels, "new.tmx")
    (back,) = rlkernel_pcgrl.check("new-002.tmx", game)
    assert back.meets_every_goal
    assert np.array_equal(back.art.layers, drawn.layers)
