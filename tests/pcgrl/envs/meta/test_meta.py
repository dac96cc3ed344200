"""Training one policy across generated games."""

import numpy as np
import pytest

import rlkernel
import rlkernel_pcgrl
from rlkernel.testing import repeatable_metrics
from rlkernel_pcgrl.envs.meta import games
from rlkernel_pcgrl.envs.meta.task import MetaTask
from rlkernel_pcgrl.envs.styled.search import search

pytestmark = pytest.mark.slow
TINY = {
    "env.games": 2,
    "env.edits_per_cell": 0.01,
    "env.training_edits_per_cell": 0.01,
    "trainer.n_envs": 4,
    "trainer.episodes": 2,
    "trainer.schedule": "constant",
    "evaluate": False,
}


def test_most_generated_games_have_levels_that_meet_their_goals():
    tasks = (games.generated(each, np.random.default_rng(each), 0.2) for each in range(10))
    assert sum(search(task.sample(3)).stats.meets_every_goal.any() for task in tasks) >= 8


def test_each_split_has_games_of_its_own():
    task = MetaTask(games=2)
    drawn = [each.rules for split in ("train", "validation", "test") for each in task.tasks(split)]
    assert len({game.example_levels[0].tobytes() for game in drawn}) == 6
    assert {game.movement.gravity for game in drawn} == {False, True}


def test_a_run_resumes_exactly_and_its_policy_plays_another_game():
    whole = rlkernel.run("pcgrl/meta", TINY | {"stop.updates": 4, "evaluate": True})
    assert ("search", "meets every goal") in {(row.system, row.measure) for row in whole.results()}
    parts = rlkernel.resume(
        rlkernel.run("pcgrl/meta", TINY | {"stop.updates": 2}), {"stop.updates": 4}
    )
    assert repeatable_metrics(parts)["train/loss"] == repeatable_metrics(whole)["train/loss"]
    (level,) = rlkernel_pcgrl.generate(whole.path, 1, raw=True)
    assert level.game.yaml_file == "crypt.yaml"


def test_too_few_envs_for_the_games_are_reported():
    run = rlkernel.run("pcgrl/meta", TINY | {"stop.updates": 0, "trainer.n_envs": 1})
    assert any(event["event"] == "too_few_envs" for event in run.events())
