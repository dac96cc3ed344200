"""Where each item may sit: as it does in the examples, or else as a designer would put it.

A site is described by its own tile, by which of the eight cells round it are solid, by a tile that
it lies beside, and by its place across the level.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple, Self

import attrs
import numpy as np

from rlkernel_pcgrl.arrays import Flags, Floats, Ints, Levels, compiled
from rlkernel_pcgrl.grid.moves import bitmask
from rlkernel_pcgrl.rules import items
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.reachability import Gates
from rlkernel_pcgrl.style import doorways

_RING = np.array([(-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)])
"""Clockwise from above. A ring's code has a bit for each of these that is solid."""
_SOLID = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(bool)
_UP, _RIGHT, _DOWN, _LEFT = _SOLID[:, ::2].T
_IS_DOORWAY = (_UP == _DOWN) & (_LEFT == _RIGHT) & (_UP != _LEFT)
_JOINED = ~_SOLID[:, ::2] & ~_SOLID[:, 1::2] & ~np.roll(_SOLID[:, ::2], -1, 1)
_IS_NARROWS = (~_SOLID[:, ::2]).sum(1) - _JOINED.sum(1) > 1
"""Its open sides are not all joined round it, so blocking it may cut a way."""

_USUAL = 0.9
"""A habit is what this share of an item's cells in the examples have in common."""
_RARE = 0.15
"""A kind of site is left out if it holds an item this much more rarely than its typical one."""
_NOVEL = 0.2
"""A description is too fine if more than this share of an item's sites are one of a kind."""
_BAND = 0.2
"""An item keeps to a band of the level if all its examples lie within this share of a side."""


class _Tables(NamedTuple):
    solid: int
    pit: bool
    by_ring: Ints
    """``(tiles, 256)`` sets of the items that may sit on each tile within each ring."""
    by_neighbour: Ints
    """``(tiles,)`` sets of the items that may sit beside each tile."""


@attrs.frozen(eq=False)
class Sites:
    tables: _Tables
    bands: dict[tuple[int, int], tuple[float, float]]
    """For an item and an axis, the shares of the level's side between which it lies."""

    @classmethod
    def learn(cls, game: Game, levels: Sequence[Levels], terrains: Sequence[Levels]) -> Self:
        kinds, solid = len(game.legend), bitmask(game.legend.solid)
        ground, held = (np.concatenate([e.ravel() for e in each]) for each in (terrains, levels))
        rings = np.concatenate([_rings(t, solid, game.movement.pit).ravel() for t in terrains])
        by_ring, by_neighbour = np.zeros((kinds, 256), np.int64), np.zeros(kinds, np.int64)
        is_ground = np.isin(np.arange(kinds), game.legend.grounds)
        for item in game.items:
            here = held == item
            if item in doorways.wide_doors(game, levels):  # One cell of it would shut nothing.
                allowed = is_ground[:, None] & _IS_DOORWAY
            elif here.any():
                allowed = _learnt(ground, rings, here, game.movement.gravity, kinds)
            else:
                allowed = is_ground[:, None] & _default_rings(game, item, rings[is_ground[ground]])
            by_ring[allowed] |= 1 << item
            by_neighbour[_companions(game, terrains, here, is_ground[ground])] |= 1 << item
        return cls(_Tables(solid, game.movement.pit, by_ring, by_neighbour), _bands(game, levels))

    def of(self, terrain: Levels) -> Ints:
        """Return the ``(height, width)`` sets of the items that the terrain suits in each cell."""
        return _suited(terrain, self.tables)

    def in_bands(self, shape: tuple[int, int]) -> Ints:
        """Return the ``(height, width)`` sets of the items whose band holds each cell."""
        sets, cells = np.full(shape, -1), np.indices(shape)
        for (item, axis), (low, high) in self.bands.items():
            last = shape[axis] - 1
            outside = (cells[axis] < np.floor(low * last)) | (cells[axis] > np.ceil(high * last))
            sets[outside] &= ~(1 << item)
        return sets


def _learnt(ground: Levels, rings: Ints, here: Flags, gravity: bool, kinds: int) -> Flags:
    """Return the ``(tiles, 256)`` sites in which the examples usually put an item."""
    for classes in _descriptions(gravity):
        sites = ground.astype(int) * 256 + classes[rings]
        found, held = np.unique(sites[here], return_counts=True)
        if np.count_nonzero(held == 1) <= _NOVEL * here.sum():
            break
    # By rate and not by count: one coin in the open air must not free every cell of the sky.
    rates = held / np.bincount(sites)[found]
    usual = found[rates >= _RARE * np.median(rates.repeat(held))]
    return np.isin(np.arange(kinds)[:, None] * 256 + classes, usual)


def _descriptions(gravity: bool) -> list[Ints]:
    """Return ways to sort the 256 rings into classes, finest first. Turned rings are alike."""
    turns = [np.roll(np.arange(8), 2 * turn) for turn in range(1 if gravity else 4)]
    views = [*turns, *(-turn % 8 for turn in turns)]
    whole, sides = (
        np.min([(_SOLID[:, view] & kept) @ (1 << np.arange(8)) for view in views], axis=0)
        for kept in (True, np.arange(8) % 2 == 0)
    )
    return [sides, _DOWN.astype(int)] if gravity else [whole, sides]


def _default_rings(game: Game, item: int, present: Ints) -> Flags:
    """Return the rings for an item that no example has, given those of the examples' ground."""
    gates = [name for each in game.statistics if isinstance(each, Gates) for name in each.tiles]
    is_door = item in {*game.legend.locks, *game.legend.indices(gates)}
    if game.movement.gravity:
        choices = [(_DOWN & _UP, 0.005)] * is_door + [(_DOWN, 0)]
    else:
        choices = [(_IS_DOORWAY, 0.02), (_IS_NARROWS, 0)] if is_door else [(~_IS_NARROWS, 0.4)]
    common = (
        rings for rings, least in choices if np.count_nonzero(rings[present]) > least * len(present)
    )
    return next(common, np.ones(256, bool))


def _companions(game: Game, terrains: Sequence[Levels], here: Flags, ground: Flags) -> list[int]:
    """Return the tiles of which an item needs one beside it: all, unless the examples insist."""
    everything = list(range(len(game.legend)))
    if here.sum() < 3:
        return everything
    for tile in sorted(set(everything) - {game.legend.floor, game.legend.wall}):
        beside = np.concatenate([items.neighbours(each == tile).ravel() > 0 for each in terrains])
        if beside[here].mean() >= _USUAL and beside[ground].mean() < 0.3:
            return [tile]
    return everything


def _bands(game: Game, levels: Sequence[Levels]) -> dict[tuple[int, int], tuple[float, float]]:
    bands = {}
    if game.movement.gravity and game.main_route and game.size[0] >= 3 * game.size[1]:
        first, *_, last = map(game.legend.indices, game.main_route.waypoints)
        bands = {(t, 1): (0, 0.05) for t in first} | {(t, 1): (0.95, 1.0) for t in last}
    axes = (1,) if game.movement.gravity else (0, 1)  # There the ground decides the height.
    for item, axis in itertools.product(game.items, axes):
        places: Floats = np.concatenate(
            [np.nonzero(each == item)[axis] / max(1, each.shape[axis] - 1) for each in levels]
        )
        if len(places):
            bands.pop((item, axis), None)
        if len(places) >= 4 and np.ptp(places) <= _BAND:
            bands[item, axis] = places.min() - 0.03, places.max() + 0.03
    return bands


@compiled
def _rings(terrain: Levels, solid: int, pit: bool) -> Ints:
    height, width = terrain.shape
    walls = np.ones((height + 2, width + 2), np.uint8)
    walls[-1] = not pit
    for y in range(height):
        for x in range(width):
            walls[y + 1, x + 1] = solid >> terrain[y, x] & 1
    rings = np.zeros((height, width), np.int64)
    for bit in range(8):
        for y in range(height):
            row = walls[y + 1 + _RING[bit, 0], 1 + _RING[bit, 1] :]
            for x in range(width):
                rings[y, x] |= row[x] << bit
    return rings


@compiled
def _suited(terrain: Levels, tables: _Tables) -> Ints:
    height, width = terrain.shape
    sets, near = _rings(terrain, tables.solid, tables.pit), tables.by_neighbour
    for y in range(height):
        for x in range(width):
            sets[y, x] = tables.by_ring[terrain[y, x], sets[y, x]]
            if sets[y, x]:
                beside = near[terrain[max(y - 1, 0), x]] | near[terrain[min(y + 1, height - 1), x]]
                beside |= near[terrain[y, max(x - 1, 0)]] | near[terrain[y, min(x + 1, width - 1)]]
                sets[y, x] &= beside
    return sets
