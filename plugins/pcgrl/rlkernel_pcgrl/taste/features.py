"""The features that a taste is made of. Any game has them, and each can be said in words."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from rlkernel_pcgrl.arrays import Floats, Ints, Levels
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.room_statistics import room_graph
from rlkernel_pcgrl.rules.statistics import Count
from rlkernel_pcgrl.taste.view import View, ratio

_Tiles: TypeAlias = tuple[int, ...]
_CELLS_AT_ONCE = 500_000
_DETAIL = 0.4
"""The odds of the items' places and pairs, which are so many that some fit any marks."""


class Feature(NamedTuple):
    name: str
    """What a high value means. Stored tastes know the feature by it."""
    opposite: str
    measure: Callable[[View], Ints | Floats]
    """Returns ``(B,)`` values, with NaN where a level lacks what is measured."""
    odds: float = 1
    """The prior odds that it matters to someone."""


def features_of(game: Game) -> dict[str, Feature]:
    kinds = _kinds(game)
    items = {name: tiles for name, tiles in kinds.items() if tiles[0] in game.items}
    found = [*_of_terrain(), *(_of_route() if game.main_route else ())]
    found += [_of_goal(goal.statistic) for goal in game.goals if not isinstance(goal.of, Count)]
    found += [_of_amount(name, tiles) for name, tiles in kinds.items()]
    for name, tiles in items.items():
        found += _of_item(name, tiles)
    for (name, tiles), (other, others) in itertools.combinations(items.items(), 2):
        found += _of_pair(name, tiles, other, others)
    return {feature.name: feature for feature in found}


def measure(game: Game, features: Sequence[Feature], levels: Levels | Sequence[Levels]) -> Floats:
    """Return the ``(B, features)`` values of levels, which may differ in size."""
    values = np.zeros((len(levels), len(features)))
    shapes = [level.shape for level in levels]
    for height, width in set(shapes):
        alike = [row for row, shape in enumerate(shapes) if shape == (height, width)]
        step = max(1, _CELLS_AT_ONCE // (height * width))
        for first in range(0, len(alike), step):
            rows = alike[first : first + step]
            view = View(game, np.array([levels[row] for row in rows]))
            for column, feature in enumerate(features):
                values[rows, column] = feature.measure(view)
    return values


def _kinds(game: Game) -> dict[str, _Tiles]:
    """Group the tiles that the rules cannot tell apart, under a name for each group."""
    legend, groups = game.legend, dict[int, list[int]]()
    for index, tile in enumerate(legend.tiles):
        groups.setdefault(legend.index(tile.like or tile.name), []).append(index)
    return {"/".join(legend.names[t] for t in tiles): tuple(tiles) for tiles in groups.values()}


def _of_terrain() -> Iterator[Feature]:
    yield Feature("more ground to walk on", "less ground to walk on", lambda v: v.floor.count)
    yield Feature("more open space", "tighter spaces", lambda v: v.floor.mean(v.exits))
    yield Feature("more corridors", "fewer corridors", lambda v: v.floor.mean(v.exits == 2))
    yield Feature("more dead ends", "fewer dead ends", lambda v: v.floor.mean(v.exits == 1))
    yield Feature(
        "longer walls", "shorter walls", lambda v: v.floor.count * v.floor.mean(4 - v.exits)
    )
    yield Feature("more rooms", "fewer rooms", _rooms)
    yield Feature("larger rooms", "smaller rooms", _room_area)
    yield Feature(
        "more separate obstacles",
        "fewer separate obstacles",
        lambda v: v.grid.regions(v.game.legend.solid),
    )
    yield Feature(
        "a sprawling layout",
        "a compact layout",
        lambda v: v.grid.longest_path(v.game.legend.passable)[0],
    )
    yield Feature("a taller layout", "a flatter layout", lambda v: v.floor.variance[0] ** 0.5)
    yield Feature("a wider layout", "a narrower layout", lambda v: v.floor.variance[1] ** 0.5)
    yield Feature("more symmetry", "less symmetry", _symmetry)


def _rooms(view: View) -> Ints:
    return room_graph(view.game.legend, view.grid).count(view.floor.mask)


def _room_area(view: View) -> Floats:
    return ratio(room_graph(view.game.legend, view.grid).floor.sum((1, 2)), _rooms(view).clip(1))


def _symmetry(view: View) -> Floats:
    floor = view.floor.mask
    shares: Floats = np.max([view.floor.mean(np.flip(floor, axis)) for axis in (1, 2)], axis=0)
    return shares


def _of_route() -> Iterator[Feature]:
    yield Feature("a longer route", "a shorter route", _moves)
    yield Feature("a winding route", "a straight route", lambda v: ratio(_turns(v), _moves(v)))
    yield Feature(
        "more backtracking", "less backtracking", lambda v: 1 - ratio(v.route.count - 1, _moves(v))
    )
    yield Feature(
        "a route that ranges widely",
        "a route that keeps to one area",
        lambda v: v.route.variance.sum(0) ** 0.5,
    )
    yield Feature(
        "a route that covers more ground",
        "a route that covers less ground",
        lambda v: v.route.count,
    )
    yield Feature(
        "a route through open space", "a route through passages", lambda v: v.route.mean(v.exits)
    )
    yield Feature(
        "more to explore off the route",
        "less to explore off the route",
        lambda v: v.route.walk_to(v.floor),
    )


def _moves(view: View) -> Ints:
    return np.array([len(path[1:]) for path in view.paths])


def _turns(view: View) -> Ints:
    return np.array([np.count_nonzero(np.diff(path, 2)) for path in view.paths])


def _of_goal(name: str) -> Feature:
    return Feature(f"higher {name}", f"lower {name}", lambda v: v.stats[name])


def _of_amount(name: str, tiles: _Tiles) -> Feature:
    return Feature(f"more {name} tiles", f"fewer {name} tiles", lambda v: v.grid.count(tiles))


def _of_item(name: str, tiles: _Tiles) -> Iterator[Feature]:
    for high, low, of in [
        ("near the bottom", "near the top", lambda v: v.cells(tiles).centre[0]),
        ("on the right", "on the left", lambda v: v.cells(tiles).centre[1]),
        ("near the edge", "near the middle", lambda v: np.hypot(*v.cells(tiles).centre)),
        ("in the open", "in nooks", lambda v: v.cells(tiles).mean(v.exits)),
    ]:
        yield Feature(f"{name} {high}", f"{name} {low}", of, _DETAIL)
    for high, low, of in [
        ("spread out", "close together", lambda v: v.cells(tiles).variance.sum(0) ** 0.5),
        ("far from the route", "near the route", lambda v: v.route.walk_to(v.cells(tiles))),
    ]:
        yield Feature(f"{name} {high}", f"{name} {low}", of)


def _of_pair(name: str, tiles: _Tiles, other: str, others: _Tiles) -> Iterator[Feature]:
    yield Feature(
        f"{other} a long walk from {name}",
        f"{other} a short walk from {name}",
        lambda v: v.cells(tiles).walk_to(v.cells(others)),
        _DETAIL,
    )
    yield Feature(
        f"{other} far from {name}",
        f"{other} near {name}",
        lambda v: np.hypot(*(v.cells(tiles).centre - v.cells(others).centre)),
        _DETAIL,
    )
