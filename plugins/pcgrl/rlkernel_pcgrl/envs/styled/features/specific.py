"""Inputs that tell one game's tiles and goals apart, as a user's own reward may need."""

import attrs
import numpy as np
from numpy.typing import ArrayLike

from rlkernel_pcgrl.arrays import Floats, Ints, Levels, compiled
from rlkernel_pcgrl.envs.styled.blueprint import Blueprint
from rlkernel_pcgrl.envs.styled.episodes import StyledEpisodes
from rlkernel_pcgrl.envs.styled.furnishing import NONE
from rlkernel_pcgrl.grid import Grid
from rlkernel_pcgrl.rules import planes
from rlkernel_pcgrl.rules.game import Stats
from rlkernel_pcgrl.rules.planes import squashed
from rlkernel_pcgrl.rules.statistics import UNBOUNDED

HEAD = 4
"""A candidate's first inputs: it is empty, it adds, it removes, and its radius."""


@attrs.frozen(eq=False)
class SpecificFeatures:
    blueprint: Blueprint

    def planes(self, episodes: StyledEpisodes, rows: Ints) -> Floats:
        maps = episodes.levels[rows], episodes.terrain[rows], episodes.places[rows]
        return _cell_planes(self.blueprint, *maps, episodes.stats.take(rows))

    def observe(self, episodes: StyledEpisodes, planes: Floats) -> Floats:
        parts = episodes.levels, episodes.candidates, episodes.stats, episodes.faults
        return _observe(planes, *parts, 1 - episodes.progress())


def _cell_planes(
    blueprint: Blueprint, levels: Levels, terrain: Levels, places: Ints, stats: Stats
) -> Floats:
    """Return ``(B, height, width, channels)`` inputs."""
    game, grid = stats.game, stats.game.grid(levels)
    is_open = grid.holds(game.legend.passable)
    island, cut_off = grid.connectivity(game.legend.passable)
    found: list[ArrayLike] = [
        terrain == tile for tile in range(len(game.tiles)) if tile not in game.items
    ]
    found += [
        levels != terrain,
        is_open & (island == 0),
        island > 0,
        squashed(island),
        squashed(cut_off),
    ]
    found.append(_overuse(blueprint, places, levels.shape))
    # They let a user's reward ask for symmetry, or for one side of the level.
    found += [
        is_open[:, :, ::-1],
        is_open[:, ::-1],
        *np.indices(levels.shape[1:]) / np.reshape(levels.shape[1:], (2, 1, 1)),
    ]
    found += planes.movement_planes(grid, stats)
    # Under gravity these ignore walls: true distances would cost ten times as much.
    for landmark in game.landmarks:
        through = range(len(game.legend)) if game.movement.gravity else game.legend.passable
        found.append(squashed(grid.distances(grid.holds(landmark), through)))
    found += _route_planes(grid, stats)
    found += game.planes(grid)
    return np.moveaxis(planes.stacked(found), 1, -1)


def _overuse(blueprint: Blueprint, places: Ints, shape: tuple[int, ...]) -> Floats:
    """Return the log of how much more than its share the level has of the pattern at each cell."""
    model, out = blueprint.terrain, np.zeros(shape, np.float32)
    margin, (rows, columns) = max(0, model.side - 3) // 2, np.minimum(places.shape[1:], shape[1:])
    for plane, each in zip(out, places, strict=True):
        ratios = (model.uses(each) + 1) / (model.known.shares * each.size + 1)
        logs = np.log(np.append(ratios, 8), dtype=np.float32)  # The last is for what is off style.
        plane[margin : margin + rows, margin : margin + columns] = logs[each[:rows, :columns]]
    return out


def _route_planes(grid: Grid, stats: Stats) -> list[ArrayLike]:
    """Return how far each route would miss its range, if its end were moved to each cell."""
    game = stats.game
    found: list[ArrayLike] = []
    for name, route in game.routes.items():
        *_, (start, end, through) = route.legs(game.legend)
        moves = grid.player.distances(start, through, end)
        last_leg = np.where(grid.holds(end), moves, 0).max((1, 2))
        lengths = moves + np.maximum(stats[name] - last_leg, 0)[:, None, None]
        low, high = stats.bounds[:, game.rows[name], :, None, None]
        miss = lengths - lengths.clip(low, high)
        found += [squashed(miss), (miss == 0) & (moves >= 0)]
    return found


def _observe(
    cells: Floats, levels: Levels, candidates: Ints, stats: Stats, faults: Floats, left: Floats
) -> Floats:
    """Return the ``(B, n)`` observation: each candidate's inputs, and then the level's."""
    game, values, (low, high) = stats.game, stats.table[: len(stats)], stats.bounds
    summary = [
        *(values < low),
        *(values > high),
        *((values == high) & (high < UNBOUNDED)),
        *squashed(stats.gaps),
        *squashed(values - low),
        stats.playable,
        *squashed(faults.T),
        left,
    ]
    tiles, channels = len(game.tiles), cells.shape[3]
    split = candidates.shape[1] * (HEAD + tiles + 2 * channels)
    items = np.array(game.items, np.int64)
    out = np.zeros((len(levels), split + len(items) * channels + len(summary)), np.float32)
    _read_planes(cells, levels, candidates, tiles, items, out)
    out[:, -len(summary) :] = np.transpose(summary)
    return out


@compiled
def _read_planes(
    cells: Floats, levels: Levels, candidates: Ints, tiles: int, items: Ints, out: Floats
) -> None:
    """Write each candidate's inputs, and then the mean planes under each kind of item.

    After its head and its tile, a candidate has the planes at its cell. Then one that moves an item
    has those at its source, and one that edits terrain has the root of their mean in its window.
    """
    batch, height, width, channels = cells.shape
    size = HEAD + tiles + 2 * channels
    for row in range(batch):
        for index in range(candidates.shape[1]):
            cell, tile, source, radius = candidates[row, index]
            inputs = out[row, index * size : (index + 1) * size]
            if tile == NONE:
                inputs[0] = 1
                continue
            inputs[1], inputs[2] = source == NONE, cell == NONE
            inputs[3], inputs[HEAD + tile] = radius / 4, 1
            here, there = inputs[size - 2 * channels :], inputs[size - channels :]
            (y, x), (v, u) = divmod(cell, width), divmod(source, width)
            for channel in range(channels):
                here[channel] = cells[row, y, x, channel] if cell != NONE else 0
                there[channel] = cells[row, v, u, channel] if source != NONE else 0
            if radius:
                for v in range(max(0, y - radius), min(height, y + radius + 1)):
                    for u in range(max(0, x - radius), min(width, x + radius + 1)):
                        planes = cells[row, v, u]
                        for channel in range(channels):
                            there[channel] += planes[channel]
                for channel in range(channels):
                    mean = there[channel] / (2 * radius + 1) ** 2
                    there[channel] = np.copysign(np.sqrt(abs(mean)), mean)
        for index, item in enumerate(items):
            means = out[row, candidates.shape[1] * size + index * channels :]
            held = np.flatnonzero(levels[row] == item)
            for cell in held:
                for channel in range(channels):
                    means[channel] += cells[row, cell // width, cell % width, channel] / len(held)
