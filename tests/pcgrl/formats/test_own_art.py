"""Levels of a game whose examples are an editor's project are written and drawn in its art."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import attrs
import numpy as np
import pytest
from PIL import Image

import rlkernel
import rlkernel_pcgrl
from rlkernel_pcgrl.evaluation.checking import check_map
from rlkernel_pcgrl.formats.painter import Painter
from rlkernel_pcgrl.formats.tiled import documents, drawing
from rlkernel_pcgrl.loading.games import GameFile, find_game
from tools.pcgrl import town, town_art

ROOF = 0xCF, 0x5F, 0x4B


@pytest.fixture
def level():
    """The town itself, as a level that was made in its art."""
    shutil.copytree(town.FOLDER, "town")
    game = find_game("town/town.yaml")
    return attrs.evolve(check_map(game.example_levels[0], game), art=game.project.examples[0])


def has(image, colour):
    return (np.array(image.convert("RGB")) == colour).all(2).any()


def layer_names(file):
    with documents.reading(Path(file)) as document:
        return [layer["name"] for layer in document["layers"]]


def test_maps_have_the_examples_layers_unless_an_option_asks_for_others(level):
    rlkernel_pcgrl.write_levels([level], "out/own.tmx")
    rlkernel_pcgrl.write_levels([level], "out/plain.tmx", objects=True)
    assert layer_names("out/own-001.tmx") == ["Ground", "Props", "Things", "Above"]
    assert layer_names("out/plain-001.tmx") == ["terrain", "items"]
    (back,) = rlkernel_pcgrl.check("out/own-001.tmx", "town/town.yaml")
    assert back.meets_every_goal
    assert np.array_equal(back.map, level.map)


def test_a_map_that_would_not_read_back_as_its_level_is_not_written(level):
    tiles = level.map.copy()
    tiles[11, 5] = level.game.legend.wall
    before = set(Path().iterdir())
    with pytest.raises(rlkernel.InputError, match="the wall at 5, 11 would be floor"):
        rlkernel_pcgrl.write_levels([attrs.evolve(level, map=tiles)], "new.tmx")
    assert set(Path().iterdir()) == before


def test_another_editors_format_is_in_plain_tiles_and_says_so(level):
    with pytest.warns(UserWarning, match=r"for the examples' art, write \.tmj or \.tmx"):
        rlkernel_pcgrl.write_levels([level], "new.ldtk")
    assert json.loads(Path("new.ldtk").read_text())["levels"]


def test_a_style_without_art_has_no_project(level):
    file = Path("town/town.yaml")
    file.write_text(file.read_text() + "style: {art: false}\n")
    assert find_game(file).project is None


def test_a_runs_copy_of_a_game_works_in_plain_tiles_once_the_project_is_gone(level):
    kept = GameFile(path=Path("town/town.yaml").resolve())
    shutil.rmtree("town")
    game = GameFile(path=kept.path, copies=kept.copies, examples=kept.examples).rules
    with pytest.warns(UserWarning, match="plain tiles, since the art at .*town.tmx is missing"):
        rlkernel_pcgrl.write_levels([check_map(level.map, game)], "new.tmx")
    assert layer_names("new-001.tmx") == ["level"]


def test_a_picture_is_in_the_art_or_else_says_why_not(level):
    rlkernel_pcgrl.write_levels([level], "own.png")
    Path("town/town.png").unlink()
    with pytest.warns(UserWarning, match="plain tiles: cannot read the picture .*town.png"):
        rlkernel_pcgrl.write_levels([level], "plain.png")
    assert [has(Image.open(name), ROOF) for name in ("own.png", "plain.png")] == [True, False]


def test_an_animation_shows_edits_over_the_finished_art(level):
    chest = level.game.legend.index("chest")
    cell, start = np.flatnonzero(level.map == chest)[0], level.map.copy()
    start.flat[cell] = level.game.legend.floor
    edited = attrs.evolve(level, start=start, edits=np.array([[cell, chest]]))
    rlkernel_pcgrl.write_levels([edited], "edits.gif")
    with Image.open("edits.gif") as animation:
        assert animation.n_frames == 2
        gaps = abs(np.array(animation.convert("RGB"), int) - ROOF).sum(2)
    assert (gaps < 12).sum() > 1000


def test_an_items_sprite_is_its_objects_picture_without_the_ground(level):
    sprite = Painter.of(level.game).sprites(16)[level.game.legend.index("chest")]
    assert np.array_equal(sprite, town_art.chest())


def test_items_that_look_alike_get_their_built_in_sprites(level):
    file, exit_, chest = Path("town/town.tmx"), town.FIRST_OBJECT + 2, town.FIRST_OBJECT + 3
    file.write_text(file.read_text().replace(f'gid="{exit_}"', f'gid="{chest}"'))
    game = find_game("town/town.yaml")
    assert [game.legend.names[item] for item in Painter.of(game).unseen] == ["exit", "chest"]


@pytest.mark.skipif(not shutil.which("tmxrasterizer"), reason="needs Tiled")
def test_a_map_is_drawn_as_tiled_draws_it(level):
    with documents.reading(Path("town/town.tmx")) as document:
        ground, props, things, above = document["layers"]
    flips = np.random.default_rng(0).integers(8, size=len(ground["data"])) << 29
    ground["data"] = (ground["data"] | flips).tolist()
    ground["tintcolor"], props["opacity"] = "#ff8040", 0.5
    things["objects"][0] |= {"width": 32, "height": 48}
    things["objects"][1] |= {"rotation": 90}
    above["visible"] = False
    Path("town/odd.tmj").write_text(json.dumps(document))
    command = ["tmxrasterizer", "--no-smoothing", "town/odd.tmj", "tiled.png"]
    subprocess.run(command, check=True, env=os.environ | {"QT_QPA_PLATFORM": "offscreen"})
    theirs = np.array(Image.open("tiled.png").convert("RGBA"), int)
    assert abs(np.array(drawing.draw(document, Path("town"))) - theirs).max() <= 3
