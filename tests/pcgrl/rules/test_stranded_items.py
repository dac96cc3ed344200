"""Every item of a level that meets every goal can be reached, unless the game says otherwise."""

from pathlib import Path

import pytest

import rlkernel_pcgrl
from rlkernel_pcgrl.loading.games import find_game
from tests.pcgrl import drawn
from tools.pcgrl.plain_moves import Walker

pytestmark = pytest.mark.slow
COINS = drawn.PLATFORMER.replace("goals:", "  coin: {symbol: o, item: true}\ngoals:")
NO_ROUTE = drawn.DUNGEON.replace("  way: {route: [player, exit], want: 3..}\n", "")
POCKETS = """\
size: 20x11
examples: [floors.txt]
tiles:
  floor: {symbol: "."}
  wall: {symbol: "#", passable: false}
  player: {symbol: P}
  exit: {symbol: E}
  monster: {symbol: M}
goals:
  monsters: {count: monster, want: 6}
  nearest-monster: {nearest: [player, monster], want: 3..}
  path-length: {route: [player, exit], want: 8..}
"""
FLOORS = """\
####################
#.....####....#....#
#.............#....#
#.....####....#....#
###.#######.########
###.#######.###....#
#......##.....#....#
#......##.....#....#
####################
"""


@pytest.mark.parametrize(
    ("game", "rows", "faults"),
    [
        (drawn.DUNGEON, "P..E#$", ["treasure at 5, 0"]),
        (drawn.DUNGEON, "$^P..E", ["treasure at 0, 0"]),
        (drawn.DUNGEON, "aAP..E", ["key1 at 0, 0", "door1 at 1, 0"]),
        (drawn.DUNGEON, "$AP.aE", []),
        (drawn.DUNGEON.replace("symbol: $", "symbol: $, out_of_reach: true"), "P..E#$", []),
        (drawn.DUNGEON.replace("symbol: $", "symbol: $, passable: false"), "$P..E", []),
        (drawn.DUNGEON + "  teasers: {unreachable: treasure, from: player, want: 1}", "P..E#$", []),
        (drawn.DUNGEON.replace("exit], ", "exit], through: [floor, water], "), "$~P..E", []),
        (NO_ROUTE, "P.#$", ["treasure at 3, 0"]),
        (COINS, "..../..../P..E/#..#/#o.#", ["coin at 1, 4"]),
        (COINS, ".o../..../P..E/#..#/#..#", []),
    ],
    ids=range(11),
)
def test_a_level_with_an_item_out_of_reach_misses_a_goal(game, rows, faults):
    (level,) = drawn.levels(game, rows.replace("/", "\n"))
    assert level.faults == [f"the {each} is out of reach" for each in faults]
    assert (level.playable, level.meets_every_goal, level.win) == (True, not faults, not faults)


def sealed_monsters(levels):
    walkers = (Walker(level.game, level.game.legend.rows(level.map)) for level in levels)
    return sum(len(set(each.cells("monster")) - each.reached("player")) for each in walkers)


def test_examples_with_pockets_give_levels_with_no_item_in_one():
    Path("floors.txt").write_text(FLOORS)
    Path("game.yaml").write_text(POCKETS)
    levels = rlkernel_pcgrl.generate_by_search("game.yaml", 8)
    assert (len(levels), sealed_monsters(levels)) == (8, 0)
    Path("game.yaml").write_text(POCKETS.replace("symbol: M", "symbol: M, out_of_reach: true"))
    assert sealed_monsters(rlkernel_pcgrl.generate_by_search("game.yaml", 8))


def test_search_is_led_to_free_items_but_never_at_the_cost_of_a_goal():
    texts = "P..E$$.", "P..E$#$", "P..E#$$", "P.E.$$."
    maps = [level.map for level in drawn.levels(drawn.DUNGEON, "\n\n".join(texts))]
    scores = find_game("game.yaml").stats(maps).score(0).tolist()
    assert scores == sorted(set(scores), reverse=True)
