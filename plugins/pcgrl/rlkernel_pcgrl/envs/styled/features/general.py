"""Inputs that mean the same in every game, so that one policy serves them all.

A tile is known only by its role, and a goal by its kind. The shipped policy reads these inputs, as
stored runs do, so a change to them needs a new policy and a migration.
"""

import functools

import attrs
import numpy as np
from numpy.typing import ArrayLike

from rlkernel_pcgrl.arrays import Flags, Floats, Ints, Levels, compiled
from rlkernel_pcgrl.envs.styled.blueprint import Blueprint
from rlkernel_pcgrl.envs.styled.episodes import LEAST_CELLS, StyledEpisodes
from rlkernel_pcgrl.envs.styled.features import forecasts
from rlkernel_pcgrl.envs.styled.features.forecasts import KINDS, SCORES, Forecaster
from rlkernel_pcgrl.envs.styled.features.survey import FAR, Survey
from rlkernel_pcgrl.envs.styled.furnishing import NONE
from rlkernel_pcgrl.rules.planes import squashed, stacked

_ROLES = 5
_HEAD = 3 + _ROLES
"""A candidate's first inputs: it is empty, two on its action, and its tile's roles."""
_TERRAIN_SCORES = forecasts.BLAME + 1
_SITE, _CELL, _WINDOW = 9, 15, 27
"""The planes before these are read at an item's sites, at the cell of a terrain edit, and over its
window."""
_DOORWAYS, _NEAR = 4, 5
"""The planes of the doorways and of the moves from the start."""
_TYPICAL_WINDOW = 64
CHANNELS = _HEAD + SCORES + 2 * _SITE + 2
LEVEL_INPUTS = 2 * KINDS + 12


@attrs.frozen(eq=False, slots=False)
class GeneralFeatures:
    blueprint: Blueprint

    @functools.cached_property
    def _forecaster(self) -> Forecaster:
        return Forecaster(self.blueprint)

    @functools.cached_property
    def _roles(self) -> Floats:
        """``(tiles, _ROLES)``, which have one meaning for items and another for terrain."""
        game, legend = self.blueprint.game, self.blueprint.game.legend
        ends = legend.indices(game.main_route.waypoints[-1]) if game.main_route else ()
        route, often = self.blueprint.route_items, self.blueprint.kit.writable
        of_items = game.origin or (), ends, route, legend.locks.values(), legend.locks
        roles = np.zeros((len(legend), _ROLES), np.float32)
        for index, tile in enumerate(legend.tiles):
            if index in game.items:
                roles[index] = [index in each for each in of_items]
            else:
                roles[index, :3] = index in legend.passable, index in legend.solid, tile.deadly
                roles[index, 3:] = (
                    tile.climbable or tile.hangable,
                    often[index] / max(often.sum(), 1),
                )
        return roles

    def planes(self, episodes: StyledEpisodes, rows: Ints) -> Floats:
        """Return ``(rows, channels, height, width)`` planes."""
        game, survey = episodes.game, Survey.of(episodes, rows)
        levels, terrain = survey.grid.levels, episodes.terrain[rows]
        (island, cut_off), reached = survey.connectivity, survey.reached
        strays = island > 0
        nowhere: Ints = np.zeros(levels.shape, np.int32)
        near = survey.distances(game.origin) * reached if game.origin else nowhere
        aside = to_end = ahead = to_front = doorways = nowhere
        chokepoints = nowhere > 0
        if game.main_route:
            stops = tuple(map(game.legend.indices, game.main_route.waypoints))
            aside, to_end = np.minimum(survey.aside(stops), 60), survey.distances(stops[-1]) % FAR
            ahead, to_front = survey.ahead, survey.straight(survey.front)
            if self.blueprint.gates[0]:
                doorways = survey.doorways(stops[0])
                chokepoints = survey.chokepoints(stops[0], stops[-1])
        route = _route(survey, aside)
        steps = np.array([survey.straight(reached), survey.straight(strays), to_front], np.float32)
        overuse = np.array([*map(self.blueprint.terrain.overuse, terrain)])
        at_sites: list[ArrayLike] = [
            reached,
            strays,
            survey.leads_on,
            near / np.maximum(near.max((1, 2), keepdims=True), 1),
            *squashed([doorways, near, to_end, aside, cut_off]),
        ]
        at_cells = [survey.is_open, *(2 / (2 + steps)), ahead.clip(-8, 8) / 8, overuse]
        over_windows = [
            survey.is_open,
            reached,
            strays,
            strays * (_TYPICAL_WINDOW / np.maximum(island, 1, dtype=np.float32)),  # Whole islands.
            route,
            route & ~survey.standing,  # Jumps and falls.
            chokepoints,
            reached & survey.standing & ~survey.leads_on,  # Traps.
            survey.standing & ~reached,
            survey.grid.holds(self.blueprint.route_items) * np.float32(16),
            (levels != terrain) * np.float32(16),
            overuse**2,
        ]
        maps = self._forecaster.maps(survey)
        return stacked([*at_sites, *at_cells, *over_windows, *maps])

    def observe(self, episodes: StyledEpisodes, planes: Floats) -> Floats:
        """Return the ``(B, n)`` observation: each candidate's inputs, and then the level's."""
        edits, stretch = episodes.candidates, self.blueprint.terrain.stretch
        out = np.zeros((len(edits), edits.shape[1] * CHANNELS + LEVEL_INPUTS), np.float32)
        scores = self._forecaster.scores(episodes, planes)
        _read(planes, episodes.terrain, edits, scores, self._roles, stretch, out)
        out[:, -LEVEL_INPUTS:] = self._summary(episodes, planes).T
        return out

    def _summary(self, episodes: StyledEpisodes, planes: Floats) -> Floats:
        """Return ``(LEVEL_INPUTS, B)``: the costs of too little and too much by kind, and more."""
        stats, game = episodes.stats, episodes.game
        out = np.zeros((LEVEL_INPUTS, len(episodes)), np.float32)
        sides = 2 * self._forecaster.kinds[:, None] + (stats.table[: len(stats)] > stats.bounds[1])
        costs = np.log1p(game.weights[:, None] * stats.gaps)
        np.add.at(out, (sides, np.arange(len(episodes))), costs)
        out[2 * KINDS : -2] = [
            stats.playable,
            stats.meets_every_goal,
            *squashed([stats.stranded, *episodes.faults.T, np.minimum(episodes.idle, 64)]),
            episodes.is_in_style,
            self._lacking_doorways(episodes, planes),
        ]
        area = np.log(episodes.levels[0].size / LEAST_CELLS)
        out[-2], out[-1] = game.movement.gravity, min(max(area, -1), 1)  # No further than trained.
        return out

    def _lacking_doorways(self, episodes: StyledEpisodes, planes: Floats) -> Floats:
        """Return ``(B,)``: how far the main route is from having a doorway for each gate."""
        game, (wanted, _) = episodes.game, self.blueprint.gates
        if not (wanted and game.main_route):
            return np.zeros(len(episodes))
        end = game.legend.indices(game.main_route.waypoints[-1])
        found = (planes[:, _DOORWAYS] * game.grid(episodes.levels).holds(end)).max((1, 2))
        lacking: Floats = 4 * np.maximum(squashed(wanted) - found, 0)
        return lacking


def _route(survey: Survey, aside: Ints) -> Flags:
    """Return the cells of the main route, given how far each lies ``aside`` from it."""
    game, cells = survey.game, np.zeros(aside.shape, bool)
    if game.main_route and game.movement.gravity:
        for row, path in enumerate(survey.grid.player.paths([*game.main_route.legs(game.legend)])):
            cells[row].put(path, True)
    elif game.main_route:
        cells = aside == 0
    return cells


@compiled
def _read(
    planes: Floats,
    terrain: Levels,
    candidates: Ints,
    scores: Floats,
    roles: Floats,
    stretch: int,
    out: Floats,
) -> None:
    """Write each candidate's inputs: its head, its scores, and the planes where it edits."""
    for row in range(len(out)):
        for index in range(candidates.shape[1]):
            cell, tile, source, radius = candidates[row, index]
            inputs = out[row, index * CHANNELS : (index + 1) * CHANNELS]
            if tile == NONE:
                inputs[0] = 1
                continue
            for role in range(_ROLES):
                inputs[_HEAD - _ROLES + role] = roles[tile, role]
            for score in range(_TERRAIN_SCORES if radius else SCORES):
                inputs[_HEAD + score] = scores[row, index, score]
            if radius:
                inputs[1], inputs[2] = radius / 4, terrain[row].ravel()[cell] == tile
                _read_window(planes[row], cell, radius, stretch, inputs[_HEAD + _TERRAIN_SCORES :])
            else:
                inputs[1], inputs[2] = source == NONE, cell == NONE
                _read_sites(planes[row], cell, source, inputs[_HEAD + SCORES :])


@compiled
def _read_sites(planes: Floats, cell: int, source: int, inputs: Floats) -> None:
    """Write the planes at an item's cell and source, their nearness, and which is further on."""
    (y, x), (v, u) = divmod(cell, planes.shape[2]), divmod(source, planes.shape[2])
    for plane in range(_SITE):
        inputs[plane] = planes[plane, y, x] if cell != NONE else 0
        inputs[_SITE + plane] = planes[plane, v, u] if source != NONE else 0
    if cell != NONE and source != NONE:
        inputs[-2] = 4 / (4 + abs(y - v) + abs(x - u))
        inputs[-1] = inputs[_NEAR] - inputs[_SITE + _NEAR]


@compiled
def _read_window(planes: Floats, cell: int, radius: int, stretch: int, inputs: Floats) -> None:
    """Write the planes at a cell, the roots of their sums in its window, and its share inside."""
    _, height, width = planes.shape
    (y, x), reach = divmod(cell, width), stretch * radius
    top, bottom = max(0, y - reach), min(height, y + reach + 1)
    left, right = max(0, x - radius), min(width, x + radius + 1)
    for plane in range(_CELL):
        inputs[plane] = planes[plane, y, x]
    for plane in range(_CELL, _WINDOW):
        total = np.float32(0)
        for v in range(np.uint64(top), np.uint64(bottom)):  # Unsigned, so that none wraps round.
            for u in range(np.uint64(left), np.uint64(right)):
                total += planes[plane, v, u]
        inputs[plane] = np.sqrt(total / _TYPICAL_WINDOW)
    inputs[_WINDOW] = (bottom - top) * (right - left) / ((2 * reach + 1) * (2 * radius + 1))
