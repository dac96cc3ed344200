"""The levels that reverse play makes."""

from pathlib import Path

import numpy as np
import pytest

import rlkernel
import rlkernel_pcgrl
from rlkernel_pcgrl import SokobanLarge
from rlkernel_pcgrl.envs.reverse_play.task import ReversePlayTask
from rlkernel_pcgrl.rules.tiles import FREE
from tests.pcgrl.games.test_sokoban_large import FIGURES, figures
from tests.support import invoke
from tools.pcgrl import plain_pushes

pytestmark = pytest.mark.slow
EASY = {"crates": (2, 3), "margin": (0, 9), "crate-changes": (3, None), "pushes": (12, None)}
TINY = ["trainer.n_envs=8", "trainer.n_steps=8", "trainer.batch_size=32", "trainer.episodes=4"]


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
