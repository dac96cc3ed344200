"""`pack` and `generate --pack`, for a game whose pack holds whole levels."""

import json
from pathlib import Path

import pytest

import rlkernel_pcgrl
from rlkernel_pcgrl.pack import loader
from rlkernel_pcgrl.pack.format import read
from tests.support import invoke

GAME = """size: 5x4
tiles:
  floor: {symbol: ".", probability: 0.7}
  wall: {symbol: "#", probability: 0.2, passable: false}
  hero: {symbol: H, probability: 0.05}
  exit: {symbol: E, probability: 0.05}
goals:
  way: {route: [hero, exit], want: 4..}
"""
PACK = ["pcgrl", "pack", "--game", "maze.yaml", "--out", "game/levels", "-n", 8]
GENERATE = ["pcgrl", "generate", "--pack", "game/levels"]


@pytest.fixture
def packed():
    Path("maze.yaml").write_text(GAME)
    return invoke(*PACK, "--target", "way=3..6")


def test_a_pack_says_that_it_holds_whole_levels_and_what_can_be_steered(packed):
    assert "Wrote 8 whole levels" in packed.stdout
    assert "not made of rooms on a grid" in packed.stdout
    assert "Targets: way 3..6." in packed.stdout
    names = {file.name for file in Path("game/levels").iterdir()}
    assert names == {"pack.json", "levels.mjs", "Levels.cs", "levels.gd"}


def test_generate_gives_the_floors_of_consecutive_seeds_and_needs_no_game_for_text(packed):
    Path("maze.yaml").rename("elsewhere.yaml")
    printed = invoke(*GENERATE, "-n", 5, "--seed", 7).stdout
    invoke(*GENERATE, "-n", 5, "--seed", 7, "--out", "floors.txt")
    assert Path("floors.txt").read_text() == printed
    levels = rlkernel_pcgrl.check("floors.txt", "elsewhere.yaml")
    floors = [(level.game.legend.rows(level.map), level.stats) for level in levels]
    assert floors == [loader.generate(read("game/levels"), seed)[:2] for seed in range(7, 12)]


def test_generate_climbs_a_range_and_checks_the_floors_by_the_packs_targets(packed):
    result = invoke(*GENERATE, "-n", 4, "--target", "way=3..6", "--out", "floors.jsonl")
    assert "4 meet every goal" in result.stdout
    lines = Path("floors.jsonl").read_text().splitlines()
    assert [json.loads(line)["stats"]["way"] for line in lines] == [3, 4, 5, 6]


def test_a_pack_is_replaced_only_by_force_and_python_writes_the_same(packed):
    before = Path("game/levels/pack.json").read_bytes()
    assert "--force" in invoke(*PACK).stderr
    rlkernel_pcgrl.write_pack("maze.yaml", "game/levels", 8, targets={"way": (3, 6)}, force=True)
    assert Path("game/levels/pack.json").read_bytes() == before
    (level,) = rlkernel_pcgrl.generate_from_pack("game/levels", "maze.yaml", 1, targets={"way": 5})
    assert level.stats == {"way": 5}


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        (["--size", "9x9"], "--size does not go with --pack"),
        (["--target", "wya=3"], "way"),
        (["--seed", 2**32 - 1], "seeds are 0 to 4294967295"),
        (["--game", "zelda"], "a game with other tiles"),
    ],
)
def test_generate_refuses_what_a_pack_cannot_give(packed, flags, problem):
    result = invoke(*GENERATE, *flags)
    assert result.exit_code
    assert problem in result.stderr


def test_with_no_level_nothing_is_written():
    Path("maze.yaml").write_text(GAME + "  near: {nearest: [hero, exit], want: 1}\n")
    result = invoke(*PACK)
    assert result.exit_code == 1
    assert "nothing to pack" in result.stderr
    assert not list(Path().rglob("*.json"))
