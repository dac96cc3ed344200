import itertools
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rlkernel
import rlkernel_pcgrl
from rlkernel_pcgrl import Movement
from rlkernel_pcgrl.loading.games import find_game
from tools.pcgrl.plain_moves import Walker

TILES = """
size: 9x6
tiles:
  floor: {symbol: ".", probability: 1}
  wall: {symbol: "#", passable: false}
  player: {symbol: P}
  exit: {symbol: E}
  key1: {symbol: a}
  door1: {symbol: A, opened_by: key1, out_of_reach: true}
  key2: {symbol: b}
  door2: {symbol: B, opened_by: key2, passable: false}
  gold: {symbol: G}
  ladder: {symbol: H, climbable: true}
  rope: {symbol: "-", hangable: true}
  spikes: {symbol: ^, deadly: true}
"""
GOALS = {
    "regions": "regions: passable",
    "way": "route: [player, exit]",
    "tour": "route: [player, key1, exit]",
    "locks": "gates: [door1, door2], between: [player, exit]",
    "hidden": "detour: gold, between: [player, exit]",
    "lost": "unreachable: gold, from: player",
    "jumps": "jumps: [player, exit]",
    "reach": "reach: player",
    "traps": "traps: [player, exit]",
    "one-way": "traps: player",
}
RUNNER, JUMPER = "gravity: true", "gravity: true, jump_height: 2, jump_length: 3"


def game_of(goals, movement=""):
    lines = [f"  {name}: {{{GOALS[name]}, want: 0..}}" for name in goals]
    text = "\n".join([TILES, f"movement: {{{movement}}}", "goals:", *lines])
    Path("game.yaml").write_text(text)
    return find_game("game.yaml")


def checked(game, rows):
    Path("level.txt").write_text(rows.replace("/", "\n"))
    (level,) = rlkernel_pcgrl.check("level.txt", game)
    return level


def random_rows(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.integers(3, 7), rng.integers(4, 9)
    shares = np.array([8, rng.uniform(1, 5), 1, 0.5, 0.3])
    cells = rng.choice(list(".#H-^"), height * width, p=shares / shares.sum())
    cells[rng.permutation(len(cells))[:10]] = list("PEaAbBGGAB")
    return ["".join(row) for row in cells.reshape(height, width)]


def by_the_twin(game, rows):
    walker = Walker(game, rows)
    way, by_gold = walker.route("player", "exit"), walker.route("player", "gold", "exit")
    shut = [Walker(game, rows, door).route("player", "exit") for door in ("door1", "door2")]
    reached, places = walker.reached("player"), walker.places()
    return {
        "way": way,
        "tour": walker.route("player", "key1", "exit"),
        "locks": shut.count(-1) if way >= 0 else -1,
        "hidden": max(by_gold - way, 0) if by_gold >= 0 else -1,
        "lost": len(set(walker.cells("gold")) - walker.taken("player")),
        "jumps": walker.route("player", "exit", count_jumps=True),
        "reach": 100 * len(reached & places) // max(len(places), 1),
        "traps": len(walker.traps("player", "exit")) if way >= 0 else -1,
        "one-way": len(walker.traps("player", "player")),
    }


@pytest.mark.slow
@pytest.mark.parametrize("movement", ["", RUNNER, JUMPER, f"{JUMPER}, pit: true"])
def test_statistics_and_routes_equal_their_twin(movement):
    game = game_of([name for name in GOALS if name != "regions"], movement)

    @settings(max_examples=60)
    @given(st.integers(0, 2**32).map(random_rows))
    def agree(rows):
        level = checked(game, "/".join(rows))
        grid = game.grid(level.map[None])
        ours = {goal.statistic: goal.of.measure(game.legend, grid)[0] for goal in game.goals}
        assert ours == by_the_twin(game, rows)
        assert len(level.route) == ours["way"] + 1
        assert (abs(np.diff(level.route, axis=0)).sum(1) == 1).all()
        assert not {rows[y][x] for y, x in level.route} & set("#^")

    agree()


@pytest.mark.parametrize(
    ("goal", "movement", "rows", "value"),
    [
        ("way", "", "a..PAE", 8),
        ("way", "", "..PAaE", None),
        ("way", "", "P^E", None),
        ("locks", "", "bAaPBE", 2),  # The first door guards only a key.
        ("locks", "", "aPAbBE/#...##", 1),
        ("locks", "", "abPAB./##.ABE", 2),  # Two doors of a kind count once.
        ("locks", "", "abPAAE", None),
        ("locks", "", "PAB#E/ab.#.", None),
        ("hidden", "", "G..P.E", 6),
        ("hidden", "", "G..PGE", 0),
        ("hidden", "", "aG.PAE", 0),  # It is on the way to the key.
        ("hidden", "", "...P.E", None),
        ("hidden", "", "G#.P.E", None),
        ("lost", "", "GAPG#G", 2),
        ("lost", "", "..P...", None),
        ("lost", "", "..G...", None),
        ("lost", f"{JUMPER}, pit: true", "..../..../P..E/#..#/#G.#/#..#", 1),
        ("lost", JUMPER, "..../..../P..E/#..#/#G.#/#..#", 0),
        ("lost", JUMPER, "..../..../P..E/#..#/#G.#/#^.#", 1),
        ("lost", f"{JUMPER}, pit: true", ".G../..../P..E/#..#", 0),  # It is on a jump's arc.
        ("lost", f"{JUMPER}, pit: true", ".G../..../P..E/#...", 1),  # That jump has no landing.
        ("way", RUNNER, "P.../#.../#..E", 5),
        ("way", RUNNER, "E.../#.../#..P", None),
        ("way", RUNNER, "E.../#H../#H.P", 5),
        ("way", RUNNER, "P--E/#^^#", 3),
        ("way", RUNNER, "P..E/#^^#", None),
        ("way", f"{RUNNER}, pit: true", "P.E/#.#/#.#", None),
        ("way", RUNNER, "P../#../#.E", 4),
        ("jumps", JUMPER, "..../..../P..E/#^^#", 1),
        ("jumps", JUMPER, "...../...../P...E/#^^^#", None),
        ("jumps", JUMPER, "P..E/#^^#", None),  # There is no room overhead.
        ("jumps", JUMPER, ".E/.#/P#", 1),
        ("jumps", JUMPER, ".E/.#/.#/P#", None),
        ("traps", JUMPER, "..../..../P..E/#..#/#..#/#..#", 2),
        ("traps", JUMPER, "..../..../P..E/#..#/#..#", 0),
        ("one-way", RUNNER, "P../#..", 2),
    ],
)
def test_a_statistic_of_a_drawn_level(goal, movement, rows, value):
    level = checked(game_of([goal], movement), rows)
    assert (level.stats[goal] if level.playable else None) == value
    assert level.meets_every_goal == (value is not None) == (not level.faults)


def test_regions_count_a_door_as_open():
    assert checked(game_of(["regions"]), "PA.B.^E").stats == {"regions": 2}


@pytest.mark.parametrize(("height", "length"), [(1, 1), (2, 3), (4, 6), (5, 4), (3, 9)])
def test_no_jump_goes_beyond_a_real_one(height, length):
    """A point that leaves one cell's edge and lands on another's flies one column less."""
    cells = set(
        itertools.chain(*Movement(gravity=True, jump_height=height, jump_length=length).arcs())
    )
    assert max(-down for down, _ in cells) == height
    assert max(across for _, across in cells) == length
    for down, across in cells:
        assert abs(across) - 1 <= length / 2 * (1 + math.sqrt(1 + down / height))


@pytest.mark.parametrize(
    ("want", "cells", "ends"),
    [
        ("10%..20%", 30, (3, 6)),
        ("2.5%..", 100, (3, 1 << 30)),
        ("..5%", 30, (0, 1)),
        ("5%", 34, (2, 2)),
    ],
)
def test_a_count_can_be_a_share_of_the_area(want, cells, ends):
    Path("game.yaml").write_text(f"{TILES}goals:\n  gold: {{count: gold, want: {want}}}")
    assert tuple(find_game("game.yaml").stats(np.zeros((1, 1, cells), int)).bounds.ravel()) == ends


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("opened_by: key1", "opened_by: key3", "no tile 'key3'"),
        ("opened_by: key1", "opened_by: wall", "must be another tile, and passable"),
        (", between: [player, exit]", "", "gates needs between"),
        ("between: [player, exit]", "between: player", "a start and an end"),
        ("gravity: true, ", "", "need gravity"),
        ("jump_height: 2", "jump_height: 2.5", "whole number"),
        ("jump_height: 2", "jump_height: 200", "0 to 16"),
        ("want: 0..", "want: 30%..10%", "must run upwards"),
    ],
)
def test_a_mistake_in_locks_or_movement_is_named(old, new, message):
    game_of(["locks"], JUMPER)
    Path("game.yaml").write_text(Path("game.yaml").read_text().replace(old, new))
    with pytest.raises(rlkernel.InputError, match=f"line .*{message}"):
        find_game("game.yaml")
