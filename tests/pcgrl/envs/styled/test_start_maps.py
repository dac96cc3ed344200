"""A user's start maps are split by group, and nothing learns from those that are held out."""

from pathlib import Path

import numpy as np
import pytest

import rlkernel
import rlkernel_pcgrl
from rlkernel_pcgrl.migrations import former_split
from tests.support import invoke

pytestmark = pytest.mark.slow

GAME = """size: 8x6
tiles:
  floor: {symbol: ".", probability: 1}
  wall: {symbol: "#", passable: false}
  player: {symbol: P}
  exit: {symbol: E}
goals:
  path-length: {route: [player, exit], want: 5..}
"""
SHORT = [
    *["env.game=game.yaml", "env.start_maps=maps", "env.edits_per_cell=0.01"],
    *["stop.updates=1", "trainer.n_envs=4", "trainer.episodes=4"],
]


def save_maps(count, game=GAME):
    """Save maps that differ in their number of walls, each also mirrored and with a player."""
    Path("game.yaml").write_text(game)
    Path("maps").mkdir(exist_ok=True)
    for walls in range(1, count + 1):
        plain = np.array(list(("#" * walls).ljust(48, "."))).reshape(6, 8)
        peopled = plain.copy()
        peopled[-1, -1] = "P"
        copies = ["\n".join(map("".join, each)) for each in (plain, plain[::-1], peopled)]
        Path(f"maps/{walls}.txt").write_text("\n\n".join(copies))


def walls_of(maps):
    return {int((each == 1).sum()) for each in maps}


@pytest.mark.parametrize("examples", ["", "examples: [maps]\n"])
def test_no_copy_of_a_held_out_map_is_trained_on_or_lends_its_style(examples, monkeypatch):
    save_maps(10, GAME + examples)
    run = rlkernel.run("pcgrl/styled", SHORT)
    assert all(row.held_out for row in run.results())
    with rlkernel.load(run) as trainer:
        trainer.evaluate()
        task = trainer.task
    train, validation, test = (walls_of(task.sketches(e)) for e in ("train", "validation", "test"))
    assert (len(train), len(validation), len(test)) == (7, 1, 2)
    assert train | validation | test == set(range(1, 11))
    assert walls_of(task.blueprint.terrains) <= train

    started, start = [], type(task).start
    monkeypatch.setattr(type(task), "start", lambda t, s, *a: started.extend(s) or start(t, s, *a))
    monkeypatch.setattr(type(trainer), "validate", lambda _: 0.0)
    monkeypatch.setattr(type(trainer), "export", lambda *_: None)
    rlkernel.resume(run, {"stop.updates": 3, "evaluate": False})
    assert started
    assert walls_of(started) <= train


@pytest.mark.parametrize("count", [1, 2])
def test_the_table_says_when_nothing_is_held_out(count):
    save_maps(count)
    result = invoke("run", "pcgrl/styled", *SHORT)
    assert result.stderr.count("nothing is held out") == 1
    assert "Not held out" in result.stdout
    assert "Held-out cases" not in result.stdout


def test_a_run_is_not_tested_on_changed_maps_but_furnishes_them():
    save_maps(4)
    run = rlkernel.run("pcgrl/styled", [*SHORT, "evaluate=false"])
    save_maps(6)
    with pytest.raises(rlkernel.InputError, match=r"env\.start_maps .* has changed"):
        rlkernel.evaluate(run)
    levels = rlkernel_pcgrl.generate(run, 18, raw=True)
    assert walls_of(level.map for level in levels) == set(range(1, 7))


@pytest.mark.parametrize(
    ("count", "parts"),
    [(1, [[0], [0], [0]]), (2, [[0], [0, 1], [1]]), (10, [[3, 6], [9], [0, 1, 5, 7, 2, 8, 4]])],
)
def test_a_run_of_format_1_keeps_the_split_that_it_drew(count, parts):
    split = former_split([np.full((3, 3), tile, np.int8) for tile in range(count)])
    assert [split.test.tolist(), split.validation.tolist(), split.train.tolist()] == parts
