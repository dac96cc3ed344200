"""Search in the env ``styled``: hill climbing that tries a few likely edits at each step.

Items are moved as the goals' forecasts advise. Terrain is sampled again where it is at fault. The
constants were chosen for the CPU time of a verified level, which is not sensitive to them.
"""

import functools

import attrs
import numpy as np

from rlkernel_pcgrl.arrays import Flags, Floats, Ints
from rlkernel_pcgrl.envs.core.rollouts import Rollout, play
from rlkernel_pcgrl.envs.styled.episodes import StyledEpisodes
from rlkernel_pcgrl.envs.styled.features import forecasts
from rlkernel_pcgrl.envs.styled.features.survey import Survey
from rlkernel_pcgrl.envs.styled.furnishing import CELL, GROUPS, NONE, RADIUS, SOURCE, TILE
from rlkernel_pcgrl.rules.game import Stats
from rlkernel_pcgrl.rules.planes import stacked
from rlkernel_pcgrl.rules.reachability import Jumps, Reach, Traps
from rlkernel_pcgrl.rules.room_statistics import Loops, Rooms
from rlkernel_pcgrl.rules.statistics import Regions

_GAIN, _BLAME, _AIM = 6.0, 2.0, 6.0
"""The log odds of a unit of forecast gain, of an item that a missed goal names, and of a window
that covers a fault."""
_LOCKOUT, _DOORWAY = 2.0, 0.4
"""The gain in freeing a key from behind its own door, and in a further doorway for a gate."""
_TERRAIN_AT_FAULT, _TERRAIN_IF_STUCK, _TERRAIN_OTHERWISE = 0.7, 0.5, 0.05
"""The share of the edits that are of terrain."""
_STUCK = 32
"""So many edits in a row have not lowered the cost."""
_OF_TERRAIN = Regions | Reach | Traps | Jumps | Rooms | Loops


def search(start: StyledEpisodes) -> Rollout:
    odds = _Odds(forecasts.Forecaster(start.blueprint))
    start = attrs.evolve(start, features=odds, planes=None, stale=np.ones(len(start), bool))
    return play(start.with_patience(), odds.draw)


@attrs.frozen(eq=False, slots=False)
class _Odds:
    """Takes the place of a policy's inputs: its observation is each candidate's log odds."""

    forecaster: forecasts.Forecaster

    def planes(self, episodes: StyledEpisodes, rows: Ints) -> Floats:
        survey = Survey.of(episodes, rows)
        to_faults = survey.straight(self._faulty_cells(survey, episodes.stats.take(rows)))
        return stacked([to_faults, survey.reached, *self.forecaster.maps(survey)])

    def _faulty_cells(self, survey: Survey, stats: Stats) -> Flags:
        if not stats.game.movement.gravity:
            return survey.connectivity[0] > 0
        cells = survey.standing.copy()
        for gaps, goal in zip(stats.gaps, stats.game.goals, strict=True):
            if isinstance(goal.of, Traps) and gaps.any():
                cells[gaps > 0] &= (survey.reached & ~survey.leads_on)[gaps > 0]
        if stats.game.main_route and not stats.playable.all():
            cells[~stats.playable] = survey.front[~stats.playable]
        return cells

    def observe(self, episodes: StyledEpisodes, planes: Floats) -> Floats:
        edits, maps = episodes.candidates, planes.reshape(*planes.shape[:2], -1)
        scores, rows = self.forecaster.scores(episodes, planes), np.arange(len(edits))[:, None]
        cell, source, radius = edits[..., CELL], edits[..., SOURCE], edits[..., RADIUS]
        gain = scores[..., forecasts.GAIN] - scores[..., forecasts.HARM]
        gain += _LOCKOUT * (scores[..., forecasts.LOCKOUTS + 1] - scores[..., forecasts.LOCKOUTS])
        gain += _DOORWAY * (scores[..., forecasts.DOORWAYS] - scores[..., forecasts.DOORWAYS + 1])
        gain += (maps[rows, 1, cell] - maps[rows, 1, source]) * (np.minimum(cell, source) != NONE)
        is_aimed, is_blamed = maps[rows, 0, cell] <= radius + 1, scores[..., forecasts.BLAME] > 0
        odds = _GAIN * gain + np.where(radius, _AIM * is_aimed, _BLAME * is_blamed)
        return np.where(edits[..., TILE] == NONE, -np.inf, odds)

    def draw(self, episodes: StyledEpisodes) -> Ints:
        """Return ``(B, edits_at_once)`` candidates, drawn by their odds within each group."""
        odds, rng, stats = episodes.observe(), episodes.rng, episodes.stats
        count = episodes.edits_at_once
        order = -(odds + rng.gumbel(size=odds.shape))
        terrain, items = (each.argsort(1)[:, :count] for each in np.split(order, GROUPS[:1], 1))
        has_terrain, has_items = np.isfinite(np.maximum.reduceat(odds, [0, GROUPS[0]], 1)).T
        is_at_fault = episodes.faults[:, 1:].any(1) | stats.gaps[self._terrain_goals].any(0)
        share = np.where(episodes.idle > _STUCK, _TERRAIN_IF_STUCK, _TERRAIN_OTHERWISE)
        share[is_at_fault] = _TERRAIN_AT_FAULT
        share[stats.meets_every_goal | ~has_items] = 1
        is_terrain = np.arange(count) < rng.binomial(count, share * has_terrain)[:, None]
        return np.where(is_terrain, terrain, GROUPS[0] + items[:, ::-1])

    @functools.cached_property
    def _terrain_goals(self) -> Flags:
        blueprint = self.forecaster.blueprint
        kinds = [isinstance(goal.of, _OF_TERRAIN) for goal in blueprint.game.goals]
        found: Flags = np.array(kinds) | (self.forecaster.kinds == forecasts.TERRAIN_COUNT)
        return found
