"""No input is ever replaced, and no other file without --force."""

import base64
import json
import os
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

import rlkernel
import rlkernel_pcgrl
from rlkernel_pcgrl.generation.sampler import LevelSampler
from tests.pcgrl.sb3.test_training import TINY
from tests.support import ROOT, invoke

GAME = """size: 5x4
examples: [floors.txt]
tiles:
  floor: {symbol: "."}
  wall: {symbol: "#", passable: false}
goals:
  walls: {count: wall, want: 2..}
"""
FLOOR = "#####\n#...#\n#...#\n#####\n"
ZELDA = ["--game", "zelda", "-n", 2, "--raw"]


@pytest.fixture(autouse=True)
def files():
    Path("game.yaml").write_text(GAME)
    Path("maps").mkdir()
    for name in ("floors.txt", "level.txt", "maps/a.txt"):
        Path(name).write_text(FLOOR)
    Path("vault.txt").write_text(FLOOR.replace(".", "?"))


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def refusal(*words):
    before, result = snapshot(), invoke("pcgrl", *words)
    assert result.exit_code == 2
    assert snapshot() == before
    return result.stderr


def convert(*words):
    result = invoke("pcgrl", "convert", "--game", "game.yaml", *words)
    assert result.exit_code == 0, result.stderr
    return result


@pytest.mark.parametrize(
    "words",
    [
        "generate --out floors.txt",
        "generate --from vault.txt --out vault.txt",
        "generate --from vault.txt --out maps/../vault.txt",
        "generate --start-maps maps --out maps/a.txt",
        "convert level.txt --out level.txt",
        "convert level.txt --out floors.txt",
    ],
)
def test_an_input_is_never_replaced(words):
    assert "is never replaced" in refusal(*words.split(), "--game", "game.yaml", "--force")


@pytest.mark.parametrize("suffix", ["tmx", "tmj"])
def test_the_picture_of_a_maps_tileset_is_an_input(suffix):
    convert("level.txt", "--out", f"art/a.{suffix}")
    out = ["--game", "game.yaml", "--out", "art/tiles-a.png", "--force"]
    assert "is an input" in refusal("convert", f"art/a-001.{suffix}", *out)
    Path("game.yaml").write_text(GAME.replace("floors.txt", "art"))
    assert "is an input" in refusal("generate", *out)


def test_the_picture_of_a_templates_tileset_is_an_input():
    convert("level.txt", "--out", "a.tmj")
    convert("level.txt", "--out", "art/b.tmx")
    Path("art/coin.tx").write_text('<template><tileset source="tiles-b.tsx"/></template>')
    document = json.loads(Path("a-001.tmj").read_text())
    document["layers"].append({"visible": False, "objects": [{"template": "art/coin.tx"}]})
    Path("a-001.tmj").write_text(json.dumps(document))
    out = ["--game", "game.yaml", "--out", "art/tiles-b.png"]
    assert "is an input" in refusal("convert", "a-001.tmj", *out)


def test_an_ldtk_projects_picture_and_level_files_are_inputs():
    convert("level.txt", "--out", "world.ldtk")
    project = json.loads(Path("world.ldtk").read_text())
    Path("one.ldtkl").write_text(json.dumps(project["levels"][0]))
    project["levels"][0] |= {"layerInstances": None, "externalRelPath": "one.ldtkl"}
    Path("world.ldtk").write_text(json.dumps(project))
    Path("link.txt").hardlink_to("one.ldtkl")
    for out in ("world-tiles.png", "link.txt"):
        flags = ["--game", "game.yaml", "--out", out, "--force"]
        assert "is an input" in refusal("convert", "world.ldtk", *flags)


@pytest.mark.parametrize(
    ("out", "file"),
    [
        ("a.txt", "a.txt"),
        ("a.jsonl", "a.jsonl"),
        ("a.ldtk", "a.ldtk"),
        ("a.ldtk", "a-tiles.png"),
        ("a.tmx", "a-001.tmx"),
        ("a.tmx", "tiles-a.tsx"),
        ("a.tmj", "tiles-a.png"),
    ],
)
def test_any_other_file_needs_force(out, file):
    Path(file).write_text("mine")
    words = ["convert", "level.txt", "--game", "game.yaml", "--out", out]
    assert f"{file} exists already" in refusal(*words)
    convert("level.txt", "--out", out, "--force")
    assert Path(file).read_bytes() != b"mine"


@pytest.mark.parametrize("out", ["a.png", "a.html"])
def test_a_picture_or_page_may_be_made_again(out):
    Path(out).write_text("old")
    convert("level.txt", "--out", out)
    assert Path(out).read_bytes() != b"old"


def test_a_tileset_that_is_as_we_would_write_it_is_left_alone():
    convert("level.txt", "--out", "a.tmx")
    before = Path("tiles-a.tsx").stat().st_ino
    convert("a-001.tmx", "--out", "a.tmj")
    assert Path("a-001.tmj").is_file()
    assert Path("tiles-a.tsx").stat().st_ino == before


def test_older_maps_that_a_short_series_leaves_are_named(monkeypatch):
    invoke("pcgrl", "generate", *ZELDA, "--out", "a.tmx")
    take, old = LevelSampler.take, Path("a-002.tmx").read_bytes()
    monkeypatch.setattr(LevelSampler, "take", lambda *given, **named: take(*given, **named)[:1])
    result = invoke("pcgrl", "generate", *ZELDA, "--seed", 1, "--out", "a.tmx", "--force")
    assert "the maps from a-002.tmx on are older" in result.stderr
    assert Path("a-002.tmx").read_bytes() == old


def test_write_levels_knows_where_its_levels_came_from():
    levels = list(rlkernel_pcgrl.check("level.txt", "game.yaml"))
    for name in ("level.txt", "floors.txt"):
        with pytest.raises(rlkernel.InputError, match="is an input"):
            rlkernel_pcgrl.write_levels(levels, name, force=True)
    with pytest.raises(rlkernel.InputError, match="exists already"):
        rlkernel_pcgrl.write_levels(levels, "vault.txt")
    Path("sketch.txt").write_text("?????\n" * 4)
    made = rlkernel_pcgrl.generate_by_search("zelda", 1, sketch="sketch.txt", raw=True)
    with pytest.raises(rlkernel.InputError, match="is an input"):
        rlkernel_pcgrl.write_levels(made, "sketch.txt", force=True)
    rlkernel_pcgrl.write_levels(made, "level.txt", force=True)
    assert Path("level.txt").read_text() != FLOOR


@pytest.mark.slow
def test_a_runs_files_and_its_games_examples_are_inputs():
    rlkernel.run("pcgrl/custom", TINY | {"env.game": "game.yaml", "evaluate": False}, out="run")
    for out in ("run/artifacts/levels.png", "floors.txt"):
        flags = ["--out", out, "--force"]
        assert "is never replaced" in refusal("generate", "run", *flags)
        assert "is never replaced" in refusal("convert", "level.txt", "--game", "run", *flags)
        with pytest.raises(rlkernel.InputError, match="is never replaced"):
            rlkernel_pcgrl.write_levels(
                rlkernel_pcgrl.generate("run", 1, raw=True), out, force=True
            )


@pytest.mark.slow
@pytest.mark.parametrize("recipe", ["pcgrl/custom", "pcgrl/cartpole"])
def test_nothing_that_is_shared_holds_an_absolute_path(recipe):
    game = {"env.game": "game.yaml"} if "custom" in recipe else {}
    changes = {"trainer.normalize": "both", "evaluate": False}
    shutil.copytree(rlkernel.run(recipe, TINY | game | changes).path / "artifacts", "out")
    zipfile.ZipFile("out/model.zip").extractall("out")
    for name in ("a.tmx", "a.ldtk", "a.html", "a.jsonl", "a.txt"):
        convert(Path("level.txt").absolute(), "--out", Path("out", name).absolute())
    convert("level.txt", "--out", "out/b.tmj", "--tileset", Path("out/tiles-a.tsx").absolute())
    contents = {file.name: file.read_bytes() for file in Path("out").iterdir()}
    for name, value in json.loads(contents["data"]).items():
        if isinstance(value, dict) and ":serialized:" in value:
            contents[name] = base64.b64decode(value[":serialized:"])
    places = [os.fsencode(place) for place in (Path.cwd(), ROOT, sys.prefix)]
    assert [name for name, data in contents.items() if any(p in data for p in places)] == []


def test_a_tile_may_have_several_ids():
    Path("a.tmx").write_text(
        '<map width="3" height="1"><tileset firstgid="1" source="gone.tsx"/>'
        '<layer><data encoding="csv">2,1,3</data></layer></map>'
    )
    for ids in (["floor=0,wall=1,wall=2"], ["floor=0,wall=1", "--tile-ids", "Wall=2"]):
        assert "\n#.#\n" in convert("a.tmx", "--tile-ids", *ids).stdout
    flags = ["--game", "game.yaml", "--tile-ids", "floor=1,wall=1"]
    assert "floor and wall have the same tile id" in refusal("check", "a.tmx", *flags)


def test_a_tiles_first_id_is_drawn_and_all_are_read_back():
    Path("art.tsx").write_text('<tileset tilecount="9" tilewidth="8" tileheight="8"/>')
    ids = ["--tileset", "art.tsx", "--tile-ids", "floor=0,wall=7,wall=2"]
    convert("level.txt", "--out", "a.tmj", "--no-wall", *ids)
    document = json.loads(Path("a-001.tmj").read_text())
    assert set(document["layers"][0]["data"]) == {1, 8}
    document["layers"][0]["data"][0] = 3
    Path("a-001.tmj").write_text(json.dumps(document))
    assert FLOOR in convert("a-001.tmj").stdout


@pytest.mark.slow
def test_a_readers_warning_is_one_plain_line_once():
    convert("level.txt", "--out", "world.ldtk")
    project = json.loads(Path("world.ldtk").read_text())
    project["defs"]["entities"].append({"uid": 999})
    lamp = {"__identifier": "Lamp", "defUid": 999}
    project["levels"][0]["layerInstances"][0]["entityInstances"].append(lamp)
    Path("world.ldtk").write_text(json.dumps(project))
    Path("game.yaml").write_text(GAME.replace("floors.txt", "world.ldtk"))
    changes = [f"{key}={value}" for key, value in TINY.items()]
    result = invoke("run", "pcgrl/custom", "env.game=game.yaml", *changes, "evaluate=false")
    (line,) = (each for each in result.stderr.splitlines() if "Lamp" in each)
    assert line.startswith("Warning: ")
    assert "UserWarning" not in result.stderr
