"""The closing table shows the run's own rewards, and its verdict is on what was trained."""

import pytest

import rlkernel
from rlkernel_pcgrl import LevelBatch, StepBatch, tiny
from tests.pcgrl.sb3.test_training import TINY

SMALL = TINY | {"env.width": 5, "env.height": 4, "trainer.episodes": 12}


def bats(batch: LevelBatch):
    return (batch.levels == 5).sum((1, 2)) - (batch.previous_levels == 5).sum((1, 2))


def per_episode(batch: LevelBatch):
    return 3 * batch.ended


def per_step(batch: StepBatch):
    return 2


def table(run):
    return {(row.system, row.measure): row for row in run.results()}


@pytest.mark.slow
def test_a_reward_trained_alone_is_learned_and_gets_the_verdict():
    changes = {"rewards": {"bats": {"use": bats}}, "stop.updates": 20, "trainer.n_envs": 32}
    run = rlkernel.run("pcgrl/zelda", [SMALL, changes, {"validate.every_updates": 50}])
    rows = table(run)
    assert rows["untrained", "reward bats"].high < 2 < 3 < rows["trained", "reward bats"].low <= 4
    assert run.record()["summary"]["verdict"] == "Verdict on reward bats: better than untrained."
    validation = run.metrics()["validation/score"].value
    assert len(validation) == 5
    assert validation[0] < 2 < 3 < validation[-1]


def test_rewards_are_unweighted_sums_over_an_episode_and_follow_the_goals():
    run = rlkernel.run("pcgrl/zelda", SMALL | {"rewards.end": {"use": per_episode, "weight": -2}})
    rows = table(run)
    assert run.results()[0].measure == "meets every goal"
    assert ("change from beam search", "meets every goal") in rows or (
        ("change from greedy search", "meets every goal") in rows
    )
    for system in ("untrained", "trained"):
        assert rows[system, "reward end"].value == pytest.approx(3)
        quality = rows[system, "reward level_quality"].value
        assert rows[system, "reward total"].value == pytest.approx(0.1 * quality - 2 * 3)
    assert rows["trained", "reward end"].better == "lower"


@pytest.mark.parametrize(
    ("weight", "measure"), [(1, "reward total"), (0, "verified levels per second")]
)
@pytest.mark.parametrize("job", [tiny.styled, tiny.rooms])
def test_the_verdict_is_on_speed_only_with_no_reward_of_the_users(job, weight, measure, tmp_path):
    changes = {"rewards.end": {"use": per_episode, "weight": weight}, "stop.updates": 1}
    run = rlkernel.run(job(tmp_path), changes)
    assert {row.measure for row in run.results() if row.headline} == {measure}


def test_a_reward_on_a_gymnasium_env_stops_counting_when_its_episode_ends():
    changes = {"rewards.step": {"use": per_step, "weight": 0.5}, "trainer.episodes": 12}
    rows = table(rlkernel.run("pcgrl/cartpole", TINY | changes))
    for system in ("untrained", "trained"):
        length = rows[system, "length"].value
        assert rows[system, "reward step"].value == pytest.approx(2 * length)
        assert rows[system, "return"].value == pytest.approx((1 + 0.5 * 2) * length)
    change = rows["trained", "return"].value - rows["untrained", "return"].value
    assert rows["change from untrained", "return"].value == pytest.approx(change)


def only_at_the_end(batch):
    return [3 if ended else None for ended in batch.ended]


@pytest.mark.parametrize("recipe", ["pcgrl/zelda", "pcgrl/cartpole"])
def test_a_score_of_none_adds_nothing_to_an_episodes_sum(recipe):
    rows = table(rlkernel.run(recipe, TINY | {"rewards.end.use": only_at_the_end}))
    assert rows["untrained", "reward end"].value == rows["trained", "reward end"].value == 3


@pytest.mark.parametrize("recipe", ["pcgrl/zelda", "pcgrl/cartpole"])
def test_a_reward_that_fails_in_the_evaluation_fails_it_by_name(recipe):
    run = rlkernel.run(recipe, TINY | {"rewards.judge.use": only_at_the_end, "evaluate": False})
    with pytest.raises(rlkernel.RunError, match=r"(?s)judge.*the judge is away"):
        rlkernel.evaluate(run, {"rewards.judge.use": absent}, trust=True)


def absent(batch):
    raise ConnectionError("the judge is away")


def test_start_maps_that_are_all_alike_are_not_called_held_out():
    varied = rlkernel.run("pcgrl/zelda", SMALL)
    shares = dict.fromkeys(["solid", "player", "key", "door", "bat", "scorpion", "spider"], 0)
    blank = rlkernel.run("pcgrl/zelda", SMALL | {"env.game.probabilities": shares})
    assert {row.held_out for row in varied.results()} == {True}
    assert {row.held_out for row in blank.results()} == {False}
