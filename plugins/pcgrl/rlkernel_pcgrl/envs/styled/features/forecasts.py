"""Scoring candidate edits against each goal without measuring the level, and pooling the scores."""

import functools
from typing import NamedTuple

import attrs
import numpy as np
from numpy.typing import ArrayLike

from rlkernel_pcgrl.arrays import Floats, Ints, compiled
from rlkernel_pcgrl.envs.styled.blueprint import Blueprint
from rlkernel_pcgrl.envs.styled.episodes import StyledEpisodes
from rlkernel_pcgrl.envs.styled.features import terms
from rlkernel_pcgrl.envs.styled.features.survey import Survey
from rlkernel_pcgrl.envs.styled.furnishing import NONE
from rlkernel_pcgrl.grid.moves import bitmask
from rlkernel_pcgrl.rules.goal import Goal
from rlkernel_pcgrl.rules.reachability import Detour, Gates, Jumps, Reach, Traps, Unreachable
from rlkernel_pcgrl.rules.room_statistics import (
    InRoom,
    Loops,
    RoomArea,
    RoomExits,
    Rooms,
    RoomsBetween,
)
from rlkernel_pcgrl.rules.statistics import Count, Function, Nearest, Regions, Route

_FORECAST = (Count, Nearest, Route, Gates, Detour, Unreachable)
_CLASSES = (*_FORECAST, Regions, Reach, Jumps, Traps)
TERRAIN_COUNT, _OTHER, KINDS = range(len(_CLASSES), len(_CLASSES) + 3)
"""The kinds of goal are those classes and these two."""
_ALIKE: dict[type, type] = {
    InRoom: Unreachable,
    Loops: Regions,
    RoomArea: Detour,
    RoomExits: Detour,
    Rooms: Regions,
    RoomsBetween: Nearest,
}
"""Statistics that are shown to the policy as the kind which edits change in the same way."""

GAIN, HARM, BLAME, _NET = range(4)
"""An edit's first scores: the summed falls and rises in the log of each goal's cost, the greatest
such log among the goals that name its tile, and the fall in the total cost."""
LOCKOUTS, DOORWAYS = 4, 6
"""Two scores each, for the sums that no goal asks for: with the tile in its cell and its source."""
_BY_KIND = 8
"""The last scores are the fall in the log for each kind of goal that is forecast."""
SCORES = _BY_KIND + len(_FORECAST)
_MOST_COST = 100


class _Goals(NamedTuple):
    terms: Ints
    """``(terms, 3)``: each one's goal or else minus its score, its tiles, and ``is_minimum``."""
    kinds: Ints
    weights: Floats
    named: Ints
    """The sets of the tiles on whose places each goal depends."""


@attrs.frozen(eq=False, slots=False)
class Forecaster:
    blueprint: Blueprint

    @functools.cached_property
    def kinds(self) -> Ints:
        """The kind of each goal."""
        return np.array([*map(self._kind, self.blueprint.game.goals)])

    def maps(self, survey: Survey) -> list[ArrayLike]:
        """Return the map of each term."""
        return [term.worth(survey) for _, term in self._terms]

    def scores(self, episodes: StyledEpisodes, planes: Floats) -> Floats:
        """Return ``(B, candidates, SCORES)``, given ``stacked`` planes that end with ``maps``."""
        stats = episodes.stats
        values = np.array([stats.table[: len(stats)], *stats.bounds], np.float32).T.copy()
        return _scores(planes, episodes.candidates, values, self._goals)

    @functools.cached_property
    def _terms(self) -> list[tuple[int, terms.Term]]:
        game = self.blueprint.game
        by_goal = enumerate(terms.of(goal.of, game.legend) for goal in game.goals)
        found = [(row, term) for row, each in by_goal for term in each]
        found += [(-LOCKOUTS, term) for term in terms.lockouts(game)]
        return found + [(-DOORWAYS, term) for term in terms.doorways(game)]

    @functools.cached_property
    def _goals(self) -> _Goals:
        game = self.blueprint.game
        rows = [(row, bitmask(term.tiles), term.is_minimum) for row, term in self._terms]
        named = np.array([*map(self._named, game.goals)], np.int64)
        return _Goals(np.array(rows, np.int64).reshape(-1, 3), self.kinds, game.weights, named)

    def _kind(self, goal: Goal) -> int:
        game = self.blueprint.game
        if isinstance(goal.of, Count) and not {*game.legend.indices(goal.of.tiles)} & {*game.items}:
            return TERRAIN_COUNT
        own = _ALIKE.get(type(goal.of), type(goal.of))
        kinds = [kind for kind, cls in enumerate(_CLASSES) if issubclass(own, cls)]
        return kinds[-1] if kinds else _OTHER

    def _named(self, goal: Goal) -> int:
        legend = self.blueprint.game.legend
        if goal.of is None or isinstance(goal.of, Function):
            return bitmask(range(len(legend)))
        tiles = [tile for names in goal.of.landmarks() for tile in legend.indices(names)]
        if isinstance(goal.of, RoomArea | RoomExits | Rooms | Loops):
            tiles += self.blueprint.writable
        return bitmask(
            [*tiles, *legend.locks, *legend.locks.values()] if goal.of.partial else tiles
        )


@compiled
def _scores(planes: Floats, candidates: Ints, values: Floats, goals: _Goals) -> Floats:
    """``values`` is ``(B, goals, 3)``: each statistic's value, low and high."""
    out = np.zeros((len(candidates), candidates.shape[1], SCORES), np.float32)
    moved = np.empty((values.shape[1], 2))
    for row in range(len(out)):
        maps = planes[row].reshape(planes.shape[1], -1)[planes.shape[1] - len(goals.terms) :]
        for index in range(out.shape[1]):
            cell, tile, source, _ = candidates[row, index]
            if tile != NONE:
                scores = out[row, index]
                _move(maps, cell, tile, source, values[row], goals.terms, moved, scores)
                _pool(tile, values[row], moved, goals, scores)
    return out


@compiled
def _move(
    maps: Floats,
    cell: int,
    tile: int,
    source: int,
    values: Floats,
    rows: Ints,
    moved: Floats,
    scores: Floats,
) -> None:
    """Write each statistic before and after an edit into ``moved``, and score the other sums."""
    for goal in range(len(values)):
        moved[goal, 0] = moved[goal, 1] = values[goal, 0]
    for term in range(len(rows)):
        goal, tiles, is_minimum = rows[term, 0], rows[term, 1], rows[term, 2]
        if not tiles >> tile & 1:
            continue
        there = maps[term, source] if source != NONE else 0
        here = maps[term, cell] if cell != NONE else 0
        if goal < 0:
            scores[-goal] += here
            scores[1 - goal] += there
        elif not is_minimum:
            moved[goal, 1] += here - there
        elif source != NONE and (there <= values[goal, 0] or there < values[goal, 1]):
            # As if it were the only one: with several too near, moving any of them is progress.
            moved[goal, 0], moved[goal, 1] = there, here if cell != NONE else values[goal, 1]
        elif cell != NONE:
            moved[goal, 1] = min(moved[goal, 1], here)


@compiled
def _pool(tile: int, values: Floats, moved: Floats, goals: _Goals, scores: Floats) -> None:
    net = 0.0
    for goal in range(len(values)):
        low, high, weight = values[goal, 1], values[goal, 2], goals.weights[goal]
        cost = weight * max(low - values[goal, 0], values[goal, 0] - high, 0)
        if cost and goals.named[goal] >> tile & 1:
            scores[BLAME] = max(scores[BLAME], np.log1p(cost))
        before = min(weight * max(low - moved[goal, 0], moved[goal, 0] - high, 0), _MOST_COST)
        after = min(weight * max(low - moved[goal, 1], moved[goal, 1] - high, 0), _MOST_COST)
        if before != after:
            gain, net = np.log((1 + before) / (1 + after)), net + before - after
            scores[GAIN if gain > 0 else HARM] += abs(gain)
            if _BY_KIND + goals.kinds[goal] < SCORES:
                scores[_BY_KIND + goals.kinds[goal]] += gain
    scores[_NET] = np.copysign(np.log1p(abs(net)), net) if net else 0
