"""Trying several edits at once, forecasting what they do, and searching by those forecasts."""

import re
import shutil
from pathlib import Path

import attrs
import numpy as np
import pytest

from rlkernel_pcgrl import play
from rlkernel_pcgrl.envs.styled.features import forecasts
from rlkernel_pcgrl.envs.styled.features.survey import Survey
from rlkernel_pcgrl.envs.styled.furnishing import GROUPS, NONE, TILE
from rlkernel_pcgrl.envs.styled.search import search
from rlkernel_pcgrl.envs.styled.task import StyledTask
from rlkernel_pcgrl.rules.planes import stacked
from tests.pcgrl.envs.styled.test_styled import CRYPT, GAMES

pytestmark = pytest.mark.slow
RULES, _, GOALS = CRYPT.read_text().partition("goals:\n")


@pytest.fixture(scope="module")
def crypt():
    return StyledTask(game=CRYPT)


def crypt_with_goals(lines, rules=RULES):
    shutil.copy(GAMES / "crypt.txt", ".")
    Path("game.yaml").write_text(rules + "goals:\n" + "\n".join(lines))
    return StyledTask(game="game.yaml")


def cost(episodes):
    return episodes.faults.sum(1) - episodes.stats.score(5)


def edits_for_a_verified_level(rollout):
    return rollout.lengths.sum() / rollout.stats.meets_every_goal.sum()


def after(start, actions):
    episodes = start.take(np.arange(len(start)))
    episodes.step(actions)
    return episodes


def test_a_step_keeps_the_best_of_its_edits_and_spends_them_all(crypt):
    start, tried = crypt.sample(16), np.tile(GROUPS[0] + np.arange(6), (16, 1))
    alone, together = [cost(after(start, each)) for each in tried.T], after(start, tried)
    assert cost(together) == pytest.approx(np.min(alone, 0))
    assert (cost(together) < alone[0]).any()
    assert (together.stats.table == crypt.rules.table(together.levels)).all()
    assert set(together.steps) == {6}
    assert (together.idle == np.where(cost(together) < cost(start) - 1e-6, 0, 6)).all()


def test_the_forecast_for_a_distance_is_what_is_then_measured():
    goals = ["  apart: {nearest: [player, exit], want: 30..}"]
    task = crypt_with_goals(goals, re.sub(r", opened_by: \w+", "", RULES))
    start, forecaster = task.sample(8), forecasts.Forecaster(task.blueprint)
    survey = Survey.of(start, np.arange(len(start)))
    scores = forecaster.scores(start, stacked([survey.reached, *forecaster.maps(survey)]))
    foreseen, measured = [], []
    for row, index in np.ndindex(scores.shape[:2]):
        cell, tile, source, radius = start.candidates[row, index]
        if radius or NONE in {cell, tile, source}:
            continue
        level = start.levels[row].copy()
        level.flat[source], level.flat[cell] = start.terrain[row].flat[source], tile
        before, now = np.log1p(2 * task.rules.stats([start.levels[row], level]).gaps[0])
        foreseen.append(scores[row, index, forecasts.GAIN] - scores[row, index, forecasts.HARM])
        measured.append(before - now)
    assert np.count_nonzero(measured) > 20
    assert foreseen == pytest.approx(measured, abs=1e-5)


def test_search_needs_far_fewer_edits_than_random_picks(crypt):
    def at_random(now):
        drawn = now.rng.random(now.candidates.shape[:2]) * (now.candidates[..., TILE] != NONE)
        return drawn.argsort(1)[:, -now.edits_at_once :]

    start = crypt.sample(16)
    searched, picked = search(start), play(start.with_patience(), at_random)
    assert searched.stats.meets_every_goal.sum() >= 13
    assert edits_for_a_verified_level(searched) < edits_for_a_verified_level(picked) / 2


def test_an_episode_is_given_up_only_once_its_cost_has_stopped_falling():
    task = crypt_with_goals(["  path-length: {route: [player, exit], want: 400..}"])
    start = attrs.evolve(task.sample(4), step_limit=20)
    rollout = search(start)
    assert not rollout.stats.meets_every_goal.any()
    assert start.step_limit < rollout.lengths.max()
    assert rollout.lengths.min() < start.with_patience().step_limit
