"""What pictures show: art, routes and pits, at any size."""

import itertools

import attrs
import numpy as np
import pytest
from PIL import Image, ImageColor

import rlkernel_pcgrl
from rlkernel_pcgrl.formats import art, picture, sheet
from rlkernel_pcgrl.formats.sprites import ACCENTS, PALETTE, SPRITES
from tests.pcgrl import drawn


def has(pixels, colour):
    return (np.asarray(pixels)[..., :3] == ImageColor.getrgb(colour)).all(-1)


def cells_with(image, colour):
    found = has(image, colour)
    return found.reshape(len(found) // 24, 24, -1, 24).any((1, 3))


def game_of(**tiles):
    """Make a game of a floor, a wall, and tiles given with their keys in YAML."""
    own = [f'{name}: {{symbol: "{chr(65 + n)}", {tiles[name]}}}' for n, name in enumerate(tiles)]
    plain = ['land: {symbol: ".", probability: 1}', 'edge: {symbol: "#", passable: false}']
    text = f"size: 3x3\ntiles: {{{', '.join(plain + own)}}}\ngoals: {{n: {{count: edge, want: 0}}}}"
    return drawn.levels(text, ".")[0].game


def test_the_route_is_drawn_through_its_own_cells_and_no_others():
    level, _ = drawn.levels(drawn.DUNGEON, drawn.FLOORS)
    lined = cells_with(picture.draw(level.game, level.map, level.route), picture.ROUTE_COLOUR)
    marked = {(y - 1, x - 1) for y, x in np.argwhere(lined).tolist()}
    route = set(map(tuple, level.route.tolist()))
    assert {cell for cell in route if level.map[cell] not in level.game.items} <= marked <= route
    rlkernel_pcgrl.write_levels([level], "a.png")
    with Image.open("a.png") as image:
        assert has(image, picture.ROUTE_COLOUR).any()


@pytest.mark.parametrize("pit", [True, False])
def test_air_is_sky_and_a_pit_has_no_wall(pit):
    (level,) = drawn.levels(drawn.PLATFORMER.replace("pit: true", f"pit: {pit}"), drawn.GAP)
    sky = cells_with(picture.draw(level.game, level.map), PALETTE["i"])
    assert sky[0, :8].all()
    assert np.flatnonzero(sky[-1]).tolist() == ([3, 4] if pit else [])


def test_a_door_has_the_colour_of_its_key_and_of_no_other():
    game = game_of(
        card="",
        hatch="opened_by: card",
        gold_key="",
        portal="opened_by: gold_key",
        key7="",
        door7="",
    )
    colours = [
        [name for name, (light, _) in ACCENTS.items() if has(sprite, light).sum() > 60]
        for sprite in art.cutouts(game)[2:]
    ]
    assert colours == [[name] for name in ("blue", "blue", "gold", "gold", "red", "red")]


def test_art_follows_the_rules_and_then_the_name_and_no_two_tiles_look_alike():
    solid = "passable: false"
    wanted = {
        "vine": ("climbable: true", "ladder"),
        "bar": ("hangable: true", "rope"),
        "acid": ("deadly: true", "spikes"),
        "deep_water": ("deadly: true", "water"),
        "Trees": (solid, "tree"),
        "brick": (solid, "brick"),
        "fake_brick": ("", None),
        "grass": ("", "grass"),
        "goldCoin": ("", "coin"),
        "gold": ("", "gold"),
        "treasure": ("", "chest"),
        "monster1": ("", "monster"),
        "monster2": ("", "monster"),
        "exit": ("", "exit"),
        "altar": (solid, None),
    }
    game = game_of(**{name: keys for name, (keys, _) in wanted.items()})
    assert [look.sprite for look in art.looks(game)[2:]] == [each[1] for each in wanted.values()]
    assert len({sprite.tobytes() for sprite in art.on_floor(game)}) == len(game.tiles)
    assert {art.draw(art.Look(name)).size for name in SPRITES} == {(24, 24)}


def test_what_stands_on_grass_has_grass_behind_it():
    level, _ = drawn.levels(drawn.DUNGEON, drawn.FLOORS)
    assert cells_with(picture.draw(level.game, level.map), PALETTE["h"])[1 + 1, 1 + 4]


def test_levels_of_mixed_sizes_are_each_drawn_whole():
    shapes = [(3, 40), (20, 3), (1, 2), (9, 9), (2, 2)]
    text = "\n\n".join("\n".join(["." * width] * height) for height, width in shapes)
    image = sheet.draw(
        (levels := drawn.levels("binary", text))[0].game, [*map(sheet.Panel.of, levels)]
    )
    floor = has(art.cutouts(levels[0].game)[0], PALETTE["f"]).sum()
    assert has(image, PALETTE["f"]).sum() == floor * (1 + sum(h * w for h, w in shapes))


@pytest.mark.slow
def test_large_levels_are_drawn_smaller_and_thousands_of_edits_take_few_frames():
    large, small = drawn.levels("binary", "\n".join(["." * 256] * 256) + "\n\n...")
    edits = np.column_stack([np.arange(large.map.size), large.map.ravel()])
    large = attrs.evolve(large, start=np.ones_like(large.map), edits=edits)
    sheet.check_size(large.game, [large.map] * 500)
    rlkernel_pcgrl.write_levels([*itertools.repeat(large, 24), small], "a.png")
    rlkernel_pcgrl.write_levels([large, small], "a.gif")
    with Image.open("a.png") as still, Image.open("a.gif") as gif:
        assert 24 * 258**2 * 16 < still.width * still.height <= 40_000_000
        assert (gif.n_frames, gif.width > 1000) == (60, True)
