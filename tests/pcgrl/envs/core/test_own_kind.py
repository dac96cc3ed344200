"""A third party's kind of env, from the one file that the manual shows."""

from pathlib import Path

import numpy as np
import pytest

import rlkernel
import rlkernel_pcgrl
from rlkernel.testing import repeatable_metrics
from rlkernel_pcgrl import Count, Game, Goal, Tile
from tests.support import save_example

ENV = {"env": {"use": "mirrored.py:Mirrored", "game": "caves.yaml"}}
pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def files():
    save_example("pcgrl/games.md", "# mirrored.py", "mirrored.py")
    save_example("pcgrl/games.md", "# caves.yaml", "caves.yaml")


def test_it_learns_and_generates_levels_that_keep_a_sketch():
    run = rlkernel.run("pcgrl/custom", [ENV, {"stop.updates": 50}])
    rows = {row.system: row for row in run.results() if row.measure == "meets every goal"}
    assert rows["trained"].low > max(rows["untrained"].high, rows["no edits"].high)
    assert run.record()["summary"]["verdict"].startswith("Verdict on meets every goal: better")

    levels = rlkernel_pcgrl.generate(run.path, 5, trust=True)
    assert len({level.map.tobytes() for level in levels}) == 5
    for level in levels:
        assert level.meets_every_goal
        assert 16 <= level.map.sum() <= 20
        assert np.array_equal(level.map, level.map[:, ::-1])
        assert np.array_equal(level.after(len(level.edits)), level.map)

    Path("sketch.txt").write_text("#....#\n" + "??????\n" * 5)
    sketched = rlkernel_pcgrl.generate(run.path, 5, sketch="sketch.txt", raw=True, trust=True)
    assert [level.map[0].tolist() for level in sketched] == [[1, 0, 0, 0, 0, 1]] * 5
    with pytest.raises(rlkernel.InputError, match="fits only the size"):
        rlkernel_pcgrl.generate(run.path, 1, size=(8, 8), trust=True)
    with pytest.raises(rlkernel.InputError, match="--trust"):
        rlkernel_pcgrl.generate(run.path, 1)


@pytest.mark.parametrize("algorithm", ["ppo", "a2c", "sac"])
def test_it_resumes_exactly_and_is_steered(algorithm):
    short = {"trainer.algorithm": algorithm, "trainer.schedule": "constant", "trainer.n_envs": 8}
    short |= {"env.targets": {"walls": {"low": 10, "high": 20}}, "trainer.episodes": 4}
    whole, parts = (
        rlkernel.run("pcgrl/custom", [ENV, short, {"stop.updates": updates}]) for updates in (4, 2)
    )
    rlkernel.resume(parts, {"stop.updates": 4}, trust=True)
    trained = [
        {name: each for name, each in repeatable_metrics(run).items() if "validation" not in name}
        for run in (whole, parts)
    ]
    assert "episodes/reward" in trained[0]
    assert trained[0] == trained[1]
    (level,) = rlkernel_pcgrl.generate(parts.path, 1, targets={"walls": 20}, trust=True)
    assert level.map.sum() == 20


def test_a_game_names_the_installed_env_in_which_it_is_searched(install):
    class Caves(Game):
        env, size = "mirrored", (6, 4)
        tiles = (Tile("floor", ".", 0.5), Tile("wall", "#", 0.5, passable=False))
        goals = (Goal("walls", 8, 8, of=Count("wall")),)

    with pytest.raises(rlkernel.InputError, match="'mirrored', is not installed"):
        rlkernel_pcgrl.generate_by_search(Caves(), 1)
    source = Path("mirrored.py").read_text()
    install("mirrors", source, "[rlkernel.envs]\nmirrored = mirrors:Mirrored")
    (level,) = rlkernel_pcgrl.generate_by_search(Caves(), 1)
    assert level.map.sum() == 8
    assert np.array_equal(level.map, level.map[:, ::-1])
