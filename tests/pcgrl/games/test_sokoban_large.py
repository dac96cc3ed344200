"""The game sokoban-large, and its solver."""

from pathlib import Path

import numpy as np
import pytest

import rlkernel
import rlkernel_pcgrl
from rlkernel_pcgrl import SokobanLarge
from rlkernel_pcgrl.games.sokoban import CRATE, EMPTY, PLAYER, SOLID, TARGET
from tools.pcgrl import plain_pushes

pytestmark = pytest.mark.slow
FIGURES = ("pushes", "crate-changes", "moves")


def checked(*rows, budget=100_000):
    Path("level.txt").write_text("\n".join(rows))
    (level,) = rlkernel_pcgrl.check("level.txt", "sokoban-large", budget=budget)
    return level


def figures(level):
    return tuple(level.stats[name] for name in FIGURES)


# The solver packs rows into 63-bit words: these shapes take one word, two and four.
@pytest.mark.parametrize(("height", "width"), [(4, 5), (4, 16), (4, 40)])
def test_the_solver_agrees_with_its_plain_twin(height, width):
    rng, game, solved = np.random.default_rng(width), SokobanLarge(), 0
    for _ in range(60):
        room = np.where(rng.random((height, 5)) < 0.12, SOLID, EMPTY)
        crates = rng.choice([6, 7, 8, 11, 12, 13], rng.integers(1, 4), replace=False)
        room.flat[crates] = CRATE
        others = rng.permutation(np.setdiff1d(np.arange(room.size), crates))[: len(crates) + 1]
        room.flat[others] = [PLAYER] + [TARGET] * len(crates)
        level = np.pad(room, [(0, 0), (width - 5, 0)], constant_values=SOLID).astype(np.int8)
        best, found = plain_pushes.best_figures(level.tolist()), game.solve(level)
        assert found.answer == ("solved" if best else "unsolvable")
        if best:
            played, untouched = plain_pushes.play(level.tolist(), found.moves)
            stats = game.stats(level[None])
            assert best == played == tuple(stats[name][0] for name in FIGURES)
            assert stats["useless-floor"][0] == len(untouched)
            solved += 1
    assert 10 <= solved <= 50


def test_check_says_what_a_level_lacks():
    level = checked("P.C.T", "##.##", "#####", "#####", "#####")
    assert (level.playable, level.details["solution"]) == (True, "rRR")
    assert level.faults == [
        "the number of crates is 1, and should be 3 to 4",
        "the number of possible first pushes is 1, and should be 2 or more",
        "the number of rows and columns with no floor is 3, and should be 0 to 2",
        "the floor that the solution does not touch is 1, and should be 0",
        "the number of changes of crate is 0, and should be 8 or more",
        "the number of pushes is 2, and should be 25 or more",
    ]
    assert checked("C.P", "..T", "...").faults[0] == "no sequence of moves solves it"
    assert checked("C.P", "...", "...").details["solver"] == "not-run"


def test_the_solver_gives_up_at_its_budget_and_refuses_what_does_not_fit():
    rows = ["P.......", ".C.C.C..", "........", "........", "....TTT.", "........"]
    assert checked(*rows).stats["pushes"] == 15
    assert checked(*rows, budget=100).playable is None
    with pytest.raises(rlkernel.InputError, match="up to 62 cells wide"):
        checked("PCT" + "." * 60, "." * 63, "." * 63)
