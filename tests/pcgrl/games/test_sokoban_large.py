"""The game sokoban-large, its solver, and the levels that reverse play makes."""

from pathlib import Path

import numpy as np
import pytest

import rlkernel
import rlkernel_pcgrl
from rlkernel_pcgrl import SokobanLarge
from rlkernel_pcgrl.envs.reverse_play.task import ReversePlayTask
from rlkernel_pcgrl.games.sokoban import CRATE, EMPTY, PLAYER, SOLID, TARGET
from rlkernel_pcgrl.rules.tiles import FREE
from tests.support import invoke
from tools.pcgrl import plain_pushes

pytestmark = pytest.mark.slow
FIGURES = ("pushes", "crate-changes", "moves")
EASY = {"crates": (2, 3), "margin": (0, 9), "crate-changes": (3, None), "pushes": (12, None)}
TINY = ["trainer.n_envs=8", "trainer.n_steps=8", "trainer.batch_size=32", "trainer.episodes=4"]


def checked(*rows, budget=100_000):
    Path("level.txt").write_text("\n".join(rows))
    (level,) = rlkernel_pcgrl.check("level.txt", "sokoban-large", budget=budget)
    return level


def figures(level):
    return tuple(level.stats[name] for name in FIGURES)


def assert_sound(level):
    """Its solution works and has its figures, and a fresh solver agrees that it is the best."""
    assert plain_pushes.play(level.map.tolist(), level.details["solution"]) == (
        figures(level),
        set(),
    )
    afresh = SokobanLarge().stats(level.map[None])
    assert {name: afresh[name][0] for name in afresh} == {
        name: level.stats[name] for name in afresh
    }


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The real recipe, cut short."""
    short = [
        "stop.updates=12",
        "trainer.episodes=32",
        "env.sizes=[8x8]",
        "env.width=8",
        "env.height=8",
    ]
    return rlkernel.run("pcgrl/sokoban-large", short, out=tmp_path_factory.mktemp("sokoban"))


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


def test_every_level_of_an_episode_has_the_figures_of_its_best_solution():
    """An episode solves a level before it trims it, and from the graph of a whole room."""
    task, rng = ReversePlayTask(game=SokobanLarge(ranges=EASY)), np.random.default_rng(0)
    ((_, episodes),) = task.start_groups([np.full((10, 10), FREE, np.int8)] * 16, rng)
    for _ in range(20):
        batch = episodes.step(episodes.search())
        afresh = SokobanLarge().stats(batch.levels)
        assert np.array_equal(batch.stats.table[:-1], afresh.table[:-1])  # The last row is work.
        assert (batch.stats.score(0) >= batch.previous_stats.score(0)).all()
    assert not afresh["useless-floor"].any()
    assert afresh["crate-changes"].max() >= 3
    for row, level in enumerate(batch.levels[:6]):
        assert plain_pushes.best_figures(level.tolist()) == tuple(afresh[n][row] for n in FIGURES)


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


def test_search_hits_exact_targets():
    targets = {"crates": 3, "pushes": 24, "crate-changes": 6}
    levels = rlkernel_pcgrl.generate_by_search("sokoban-large", 3, size=(8, 8), targets=targets)
    assert len(levels) == 3
    for level in levels:
        assert {name: level.stats[name] for name in targets} == targets
        assert_sound(level)
    # The wall that XSB adds is no margin.
    rlkernel_pcgrl.write_levels(levels, "pack.xsb")
    read = rlkernel_pcgrl.check("pack.xsb", "sokoban-large")
    assert [level.stats for level in read] == [level.stats for level in levels]


def test_a_sketch_keeps_its_walls_floor_and_targets():
    rows = ["???????", "??#????", "??TT???", "??.????", "???????", "#??????"]
    Path("sketch.txt").write_text("\n".join(rows))
    game, pinned = SokobanLarge(ranges=EASY), np.array([list(row) for row in rows])
    for raw in (True, False):
        levels = rlkernel_pcgrl.generate_by_search(game, 6, sketch="sketch.txt", raw=raw)
        assert len(levels) == 6
        for level in levels:
            made = np.array([list(row) for row in game.legend.rows(level.map)])
            made[np.isin(made, ["*", "+"])] = "T"  # Only an unfinished level has these.
            assert (made == pinned)[pinned != "?"].all()
    assert_sound(levels[0])


@pytest.mark.parametrize(
    ("row", "problem"),
    [("?C???", "may pin only walls, floor and targets"), ("TTTTT", "5 pinned targets")],
)
def test_a_sketch_that_cannot_be_followed_is_refused(row, problem):
    Path("sketch.txt").write_text(f"?????\n{row}\n?????")
    result = invoke("pcgrl", "generate", "--game", "sokoban-large", "--from", "sketch.txt")
    assert (result.exit_code, problem in result.stderr) == (2, True)


def test_reverse_play_refuses_another_game():
    with pytest.raises(rlkernel.InputError, match="needs the game sokoban-large"):
        ReversePlayTask(game="zelda").layout  # noqa: B018


def test_the_policy_learns_and_is_steered(run):
    rows = [row for row in run.results() if row.measure == "reward level_quality"]
    returns = {row.system: row.value for row in rows}
    assert returns["trained"] > returns["untrained"]
    levels = rlkernel_pcgrl.generate(run.path, 3, targets={"pushes": (26, 28), "crates": 3})
    assert [(each.stats["pushes"], each.stats["crates"]) for each in levels] == [
        (26, 3),
        (27, 3),
        (28, 3),
    ]
    for level in levels:
        assert level.stats["crate-changes"] >= 8
        assert np.array_equal(level.after(len(level.edits)), level.map)
        assert_sound(level)
    (other,) = rlkernel_pcgrl.generate(run.path, 1, size=(9, 7), raw=True)
    assert other.map.shape == (7, 9)


def test_a_resumed_run_ends_with_the_same_weights():
    def weights(name, *stops):
        options = [*TINY, "evaluate=false", "env.max_edits=12", "trainer.schedule=constant"]
        made = rlkernel.run("pcgrl/sokoban-large", [*options, f"stop.updates={stops[0]}"], out=name)
        for stop in stops[1:]:
            rlkernel.resume(made, {"stop.updates": stop}, quiet=True)
        with rlkernel.load(name, checkpoint="last") as trainer:
            return trainer.model.policy.parameters_to_vector()

    assert np.array_equal(weights("whole", 4), weights("parts", 2, 4))
