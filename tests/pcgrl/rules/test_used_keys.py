"""Doors of any width, and keys that are used up."""

import collections
from pathlib import Path

import numpy as np
import pytest

import rlkernel
from rlkernel_pcgrl.loading.games import find_game
from tests.pcgrl.rules.test_movement import checked

RULES = """
size: 9x6
tiles:
  floor: {symbol: ".", probability: 1}
  wall: {symbol: "#", passable: false}
  player: {symbol: P}
  exit: {symbol: E}
  key: {symbol: k}
  door: {symbol: D, opened_by: key, uses_key: true}
  pass: {symbol: a}
  gate: {symbol: A, opened_by: pass}
  gold: {symbol: G, item: true}
  chest: {symbol: C, item: true, passable: false}
  bones: {symbol: x, item: true, out_of_reach: true}
goals:
"""
WAY = "route: [player, exit]"


def game_of(goal=WAY, rules=RULES):
    Path("game.yaml").write_text(f"{rules}  goal: {{{goal}, want: 0..}}")
    return find_game("game.yaml")


@pytest.mark.parametrize(
    ("goal", "rows", "value"),
    [
        (WAY, "PkDE", 3),
        (WAY, "PkDDE", 4),  # Touching tiles are one door.
        (WAY, "PkD.DE", None),
        (WAY, "k.PkD.DE", 9),
        (WAY, "kkDkPD.DE", None),  # It can be won, but not by one who goes right first.
        (WAY, "PkD.E/##D.#", 4),
        (WAY, "PkD.E/#.###/#.D.#", None),  # The key can be wasted on an empty room,
        (WAY, "PkDkE/#.###/#.Dk#", 4),  # but these give it back.
        (WAY, "PkD.E/#.#.#/#.D.#", 4),  # Either door will do.
        (WAY, "PkEDG/#.###/#.DG#", None),
        (WAY, "PkEDC/#.###/#.D.#", None),
        (WAY, "PkEDx/#.###/#.Dx#", 2),
        (WAY, "PkDaAE", 5),
        (WAY, "PkkAEDa/#.#####/#.Da###", 12),
        ("route: [player, door, exit]", "PkDE/#.D.", 3),
        ("route: [player, exit], through: [floor, key, door]", "DkPGE/.###./.....", 10),
        ("route: [player, exit], through: [floor, key, door]", "DkPGE/.#D#./.###./.....", None),
        ("gates: door, between: [player, exit]", "PkDE/#.D.", 1),
        ("gates: door, between: [player, exit]", "PkDE/#...", 0),
        ("detour: gold, between: [player, exit]", "GD.PkkDE", 8),  # A door stays open.
        ("nearest: [player, gold]", "k.PkD.DG", 9),
    ],
)
def test_a_drawn_level(goal, rows, value):
    level = checked(game_of(goal), rows)
    assert (level.stats["goal"] if level.playable else None) == value
    assert level.meets_every_goal == (value is not None) == (not level.faults)


def test_a_softlock_is_told_as_the_doors_to_open():
    level = checked(game_of(), "PkDkD.E/###.###/###D.##")
    assert level.faults == [
        "a player who opens the door at 2, 0 and then the door at 3, 2 "
        "has no key left to reach the exit at 6, 0"
    ]


def test_a_walled_in_item_is_stranded_as_in_any_game():
    level = checked(game_of(), "PkDE#G")
    assert (level.playable, level.faults) == (True, ["the gold at 5, 0 is out of reach"])


def test_a_level_with_too_many_orders_to_check_is_not_passed():
    level = checked(game_of(), "/".join(["PE" + "k." * 19, "." * 40, "D#" * 20]))
    assert not level.playable
    assert "too many ways to check" in level.faults[0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("opened_by: key, ", "", "needs opened_by"),
        ("tiles:", "movement: {gravity: true}\ntiles:", "no gravity"),
    ],
)
def test_a_mistake_is_named(old, new, message):
    with pytest.raises(rlkernel.InputError, match=message):
        game_of(rules=RULES.replace(old, new))


class Twin:
    """Play move by move. A state is a cell, and the cells of the keys and doors that are gone."""

    def __init__(self, rows):
        self.symbols = {(y, x): s for y, row in enumerate(rows) for x, s in enumerate(row)}
        self.start = next(cell for cell, s in self.symbols.items() if s == "P"), frozenset()

    def beside(self, cell):
        y, x = cell
        return {(y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)} & self.symbols.keys()

    def door(self, cell):
        cells = {cell}
        while more := {n for c in cells for n in self.beside(c) if self.symbols[n] == "D"} - cells:
            cells |= more
        return min(cells)

    def moves(self, state, keeps_keys=False):
        at, gone = state
        held = collections.Counter(self.symbols[cell] for cell in gone)
        for cell in self.beside(at):
            match self.symbols[cell]:
                case "k" | "a":
                    yield cell, gone | {cell}
                case "D" if self.door(cell) in gone or held["k"] > held["D"] * (not keeps_keys):
                    yield cell, gone | {self.door(cell)}
                case "A" if held["a"]:
                    yield cell, gone
                case "." | "P" | "E" | "G":
                    yield cell, gone

    def costs(self, start, keeps_keys=False):
        costs, queue = {start: 0}, [start]
        for state in queue:
            for after in set(self.moves(state, keeps_keys)) - costs.keys():
                costs[after] = costs[state] + 1
                queue.append(after)
        return costs

    def items(self, states):
        return {cell for cell, _ in states if self.symbols[cell] in "EGka"}

    def verdict(self):
        costs = self.costs(self.start)
        way = min((n for (cell, _), n in costs.items() if self.symbols[cell] == "E"), default=-1)
        wanted = self.items(self.costs(self.start, keeps_keys=True))
        passing = {s[1] for s in costs if any(gone != s[1] for _, gone in self.moves(s))}
        endings = {gone: (cell, gone) for cell, gone in costs if gone not in passing}.values()
        return way, way >= 0 and all(self.items(self.costs(s)) == wanted for s in endings)


def test_routes_and_softlocks_equal_their_twin():
    game, rng, kinds = game_of(), np.random.default_rng(0), collections.Counter()
    for _ in range(150):
        cells = rng.choice([".", "#"], 24, p=[0.6, 0.4])
        cells[rng.permutation(24)[:13]] = list("PEGkkkDDDDDaA")
        rows = ["".join(row) for row in cells.reshape(3, 8)]
        level, twin = checked(game, "/".join(rows)), Twin(rows)
        way, playable = twin.verdict()
        assert (len(level.route) - 1, level.playable) == (way, playable), rows
        states = {twin.start}
        for cell in map(tuple, level.route[1:].tolist()):
            states = {after for each in states for after in twin.moves(each) if after[0] == cell}
        assert states
        kinds[way >= 0, playable] += 1
    assert min(kinds[True, True], kinds[True, False], kinds[False, False]) > 5
