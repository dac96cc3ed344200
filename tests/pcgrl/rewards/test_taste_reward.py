"""The reward ``taste``: learnt from marks, kept by its run, and pursued by polishing."""

import json

import attrs
import numpy as np
import pytest

import rlkernel
import rlkernel_pcgrl
from rlkernel_pcgrl import tiny
from rlkernel_pcgrl.envs.core.rollouts import play
from rlkernel_pcgrl.envs.rooms.episodes import RoomEpisodes
from rlkernel_pcgrl.envs.rooms.task import RoomsTask
from rlkernel_pcgrl.envs.styled.search import search
from rlkernel_pcgrl.envs.styled.task import StyledTask
from rlkernel_pcgrl.envs.tiles.edits import write_or_move
from rlkernel_pcgrl.envs.tiles.episodes import TileEpisodes
from rlkernel_pcgrl.envs.tiles.task import TileTask
from rlkernel_pcgrl.formats import jsonl

WALL = 1


def walls(levels):
    return (np.asarray(levels) == WALL).sum((1, 2)).astype(float)


@pytest.fixture(scope="module")
def usual():
    return rlkernel_pcgrl.generate_by_search("zelda", 40)


def write_marks(levels, file, sign=1):
    """Like the half with the most walls, or with a ``sign`` of -1 the fewest."""
    values = sign * walls([level.map for level in levels])
    rows = zip(jsonl.encode(levels).splitlines(), values > np.median(values), strict=True)
    marks = [json.dumps(json.loads(row) | {"liked": bool(liked)}) for row, liked in rows]
    file.write_text("\n".join(marks))
    return {"rewards.taste.marks": str(file)}


def learnt(run):
    return run.config()["rewards"]["taste"]["learnt"]["taste"]


@pytest.mark.slow
def test_a_policy_learns_a_taste_and_generates_by_it_without_the_marks(usual, tmp_path):
    marks = write_marks(usual, tmp_path / "marks.jsonl")
    run = rlkernel.run("pcgrl/zelda", marks | {"trainer.episodes": 20})
    assert run.verdict().startswith("Verdict on taste: better than untrained; better than the best")
    (tmp_path / "marks.jsonl").unlink()
    levels = rlkernel_pcgrl.generate(run.path, 40)
    assert all(level.meets_every_goal for level in levels)
    before = walls([level.map for level in usual])
    assert walls([level.map for level in levels]).mean() > np.quantile(before, 0.8)


def test_a_run_resumes_exactly_and_evaluates_after_its_marks_are_gone(tmp_path):
    job = tiny.styled(tmp_path)
    changes = write_marks(rlkernel_pcgrl.generate(job["env"]["game"], 20), tmp_path / "marks.jsonl")
    changes |= {"env.width": None, "env.height": None, "env.edits_per_cell": 0.05}
    changes |= {"env.polishing_edits": 8, "trainer.schedule": "constant", "evaluate": False}
    whole = rlkernel.run(job, changes | {"stop.updates": 4})
    part = rlkernel.run(job, changes | {"stop.updates": 2})
    (tmp_path / "marks.jsonl").unlink()
    resumed = rlkernel.resume(part, {"stop.updates": 4})
    rewards = [run.metrics()["rewards/taste"].value.tolist() for run in (whole, resumed)]
    assert rewards[0] == rewards[1]
    assert rewards[0][-1] > 0
    assert {row.measure for row in rlkernel.evaluate(resumed) if row.headline} == {"taste"}


def test_a_new_run_of_a_stored_config_learns_from_the_marks_as_they_now_are(usual, tmp_path):
    file, short = tmp_path / "marks.jsonl", {"stop.updates": 1, "evaluate": False}
    first = rlkernel.run(tiny.pcgrl(tmp_path), write_marks(usual, file) | short)
    write_marks(usual, file, sign=-1)
    assert learnt(rlkernel.run(first.path / "config.yaml")) != learnt(first)


@pytest.mark.parametrize(
    ("recipe", "message"),
    [("pcgrl/zelda", "missing.jsonl"), ("pcgrl/cartpole", "LevelBatch|env of levels")],
)
def test_missing_marks_and_an_env_with_no_levels_are_refused(recipe, message):
    with pytest.raises(rlkernel.InputError, match=message):
        rlkernel.run(recipe, {"rewards.taste.marks": "missing.jsonl"})


def test_tiles_are_polished(usual):
    rng, maps = np.random.default_rng(0), np.array([level.map for level in usual])
    task = TileTask(until="goals", change_fraction=0, polishing_edits=200, taste=walls)
    start = TileEpisodes.start(task, maps, rng)
    start.step_limit = 1000
    actions = np.prod(task.action_factors)
    made = play(start, lambda now: rng.integers(actions, size=len(now)))
    assert task.rules.stats(made.levels).meets_every_goal.all()
    assert (walls(made.levels) >= walls(maps)).all()
    assert walls(made.levels).mean() > walls(maps).mean() + 5
    assert set(made.lengths) == {200}


@pytest.mark.parametrize(
    ("kind", "job", "generate"),
    [
        (StyledTask, tiny.styled, search),
        (RoomsTask, tiny.rooms, lambda start: play(start, RoomEpisodes.search)),
    ],
)
def test_floors_are_polished_once_they_meet_their_goals(kind, job, generate, tmp_path):
    task = kind(game=job(tmp_path)["env"]["game"], polishing_edits=24, taste=walls)
    gains = []
    for row in np.arange(4)[:, None]:  # Alone, an episode is the same until it is complete.
        plain = generate(attrs.evolve(task.sample(4).take(row), polish=None))
        made = generate(task.sample(4).take(row))
        assert task.rules.stats(made.levels).meets_every_goal == plain.stats.meets_every_goal
        if plain.stats.meets_every_goal:
            assert made.lengths == plain.lengths + 24
            gains += [*walls(made.levels) - walls(plain.levels)]
    assert 0 <= min(gains) < max(gains)


@pytest.mark.parametrize(
    ("tile", "pinned", "expected"),
    [(2, False, [1, 1, 2, 0]), (2, True, [2, 1, 2, 0]), (3, False, [2, 1, 3, 0])],
)
def test_a_levels_only_tile_of_a_kind_moves_unless_it_is_pinned(tile, pinned, expected):
    level, pins = np.array([[[2, 1, 1, 0]]], np.int8), np.array([[pinned, False, False, False]])
    assert write_or_move(level, np.array([2]), np.array([tile]), pins).tolist() == [[expected]]
