"""Model-drawn games and levels, for the tests of pictures, engines' formats and the page."""

from pathlib import Path

import rlkernel_pcgrl

DUNGEON = """size: 9x5
tiles:
  floor: {symbol: ".", probability: 1}
  wall: {symbol: "#", passable: false}
  water: {symbol: "~", passable: false}
  grass: {symbol: ","}
  spikes: {symbol: ^, deadly: true}
  player: {symbol: P}
  exit: {symbol: E}
  key1: {symbol: a}
  door1: {symbol: A, opened_by: key1}
  key2: {symbol: b}
  door2: {symbol: B, opened_by: key2}
  treasure: {symbol: $}
goals:
  treasures: {count: treasure, want: 0..}
  way: {route: [player, exit], want: 3..}
"""
SMALL_KEYS = DUNGEON.replace("opened_by: key1", "opened_by: key1, uses_key: true")
WIDE_DOORS = """\
PaA.a#.E.
..A..#BB.
###AA#..#
.b.....AA
#######.A
"""
FLOORS = """\
.PA,,,#.E
.^#,b,B..
.$#,,,###
..##~~#.#
a.##~~...

P.^E
....
"""
PLATFORMER = """size: 9x4
movement: {gravity: true, jump_height: 2, jump_length: 3, pit: true}
tiles:
  air: {symbol: ".", probability: 1}
  ground: {symbol: "#", passable: false}
  ladder: {symbol: H, climbable: true}
  player: {symbol: P}
  exit: {symbol: E}
goals:
  way: {route: [player, exit], want: 3..}
"""
GAP = """\
........E
.......H#
P......H#
###..####
"""


def levels(game, text):
    """Check levels in the text form. A game of one's own is left in ``game.yaml``."""
    if "\n" in game:
        Path("game.yaml").write_text(game, "utf-8")
        game = "game.yaml"
    Path("drawn.txt").write_text(text, "utf-8")
    return list(rlkernel_pcgrl.check("drawn.txt", game))


def rows(found):
    return [level.game.legend.rows(level.map) for level in found]
