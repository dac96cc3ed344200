"""Packs of layouts: every floor meets every goal, or else the pack holds whole levels."""

from pathlib import Path

import pytest

import rlkernel
import rlkernel_pcgrl
from rlkernel_pcgrl.pack import loader
from rlkernel_pcgrl.pack.format import read
from tests.support import invoke

pytestmark = pytest.mark.slow

GAME = """size: 27x21
examples: [floor.txt]
rooms: {size: 9x7}
tiles:
  floor: {symbol: "."}
  wall: {symbol: "#", passable: false}
  water: {symbol: "~", passable: false}
  player: {symbol: P}
  key: {symbol: k}
  door: {symbol: D, opened_by: key, uses_key: true}
  boss: {symbol: B}
  monster: {symbol: M}
goals:
  rooms: {rooms: all, want: 5..8}
  loops: {loops: rooms, want: 0..1}
  doors: {regions: door, want: 2}
  keys: {count: key, want: 2}
  monsters: {count: monster, want: 3..6}
  quiet-start: {in_room: monster, with: player, want: 0}
  lair: {room_exits: boss, want: 1}
  depth: {rooms_between: [player, boss], want: 3..}
  lock: {gates: door, between: [player, boss], want: 1}
"""
# An open room, one with an island, one that a river cuts in two, and one of corridors.
FLOOR = """\
##################
#.......##.......#
#.......##..~~~..#
#...B.......~.~..#
#.......##..~~~..#
#.......##.......#
####.#############
####.#############
#.......##.......#
#.......##.~~.~~.#
#................#
#~~~~~~~##.~~.~~.#
#.......##.......#
##################
"""


def pack_of(game, count=12, **options):
    Path("floor.txt").write_text(FLOOR)
    Path("game.yaml").write_text(game)
    return rlkernel_pcgrl.write_pack("game.yaml", "levels", count, **options)


def floors(count, **options):
    return rlkernel_pcgrl.generate_from_pack("levels", "game.yaml", count, **options)


def test_every_filling_meets_every_goal_and_has_its_layouts_statistics():
    pack = pack_of(GAME)
    assert (pack.whole_levels, len(pack.layouts)) == (None, 12)
    levels = floors(400)
    assert [level.faults for level in levels if not level.meets_every_goal] == []
    assert [level.stats for level in levels] == [
        loader.generate(pack, seed).stats for seed in range(400)
    ]
    assert len({level.map.tobytes() for level in levels}) == 400


@pytest.mark.parametrize(
    "goal",
    [
        "{room_area: boss, want: 34..}",
        "{regions: passable, want: 1}",
        "{nearest: [player, monster], want: 4..}",
        "{route: [player, boss], want: 12..}",
    ],
)
def test_a_goal_that_depends_on_the_rooms_is_kept_by_leaving_some_out(goal):
    pack = pack_of(f"{GAME}  extra: {goal}\n")
    assert pack.whole_levels is None
    assert "extra" not in pack.statistics
    assert {level.meets_every_goal for level in floors(300)} == {True}


def test_a_bound_in_moves_drops_the_layouts_in_which_some_filling_would_miss_it():
    crowded = GAME.replace("with: player, want: 0", "with: player, want: 1")
    pack = pack_of(crowded + "  safe: {nearest: [player, monster], want: 2..}\n", 4)
    assert "miss a goal with some choice of rooms" in pack.whole_levels
    assert {level.meets_every_goal for level in floors(20)} == {True}


@pytest.mark.parametrize(
    ("game", "reason"),
    [
        (GAME + "  wet: {count: water, want: 1..}\n", "wet depends on which rooms"),
        (GAME + "  way: {route: [player, boss], want: 9..300}\n", "way depends on which rooms"),
        (GAME + "  packs: {regions: monster, want: 1..}\n", "packs depends on which rooms"),
        (
            GAME + "  guard: {gates: monster, between: [player, boss], want: 0}\n",
            "guard depends on which rooms",
        ),
        (GAME.replace("{symbol: M}", "{symbol: M, deadly: true}"), "a monster could block"),
    ],
    ids=["terrain", "moves", "touching", "corridor", "deadly"],
)
def test_a_goal_that_cannot_be_promised_gives_whole_levels(game, reason):
    assert reason in pack_of(game, 2).whole_levels
    assert {level.meets_every_goal for level in floors(8)} == {True}


def test_targets_are_met_by_every_floor_even_beyond_the_goal():
    pack_of(GAME, targets={"rooms": (7, 9)})
    levels = floors(30, targets={"rooms": (7, 9)})
    assert [level.stats["rooms"] for level in levels] == [7] * 10 + [8] * 10 + [9] * 10
    assert {level.meets_every_goal for level in levels} == {True}


def test_an_item_goes_where_the_examples_have_it():
    pack_of(GAME + "  hall: {room_area: boss, want: 36..}\n")
    places = {divmod(int((level.map == 6).argmax()), 27) for level in floors(40)}
    assert {(y % 7, x % 9) for y, x in places} == {(3, 4)}


def test_a_run_is_packed_by_its_own_copy_of_the_rules():
    Path("floor.txt").write_text(FLOOR)
    Path("game.yaml").write_text(GAME)
    changes = ["env.game=game.yaml", "stop.updates=0", "trainer.episodes=2", "evaluate=false"]
    rlkernel.run("pcgrl/rooms", changes, out="run", quiet=True)
    Path("game.yaml").unlink()
    assert "Wrote 3 layouts" in invoke("pcgrl", "pack", "run", "-n", 3, "--out", "levels").stdout
    result = invoke("pcgrl", "generate", "run", "--pack", "levels", "--out", "floors.jsonl")
    assert "24 meet every goal" in result.stdout


def test_any_number_of_jobs_writes_the_same_pack():
    pack = pack_of(GAME)
    flags = ["--game", "game.yaml", "--out", "again", "-n", 12, "--jobs", 2]
    assert "Wrote 12 layouts" in invoke("pcgrl", "pack", *flags).stdout
    assert read("again") == pack
