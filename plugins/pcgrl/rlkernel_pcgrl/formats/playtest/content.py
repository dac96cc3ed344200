"""What the playtest page's script is told of a game and its levels. Cells are row-major numbers."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Ints, Levels
from rlkernel_pcgrl.formats import art, jsonl, names, picture
from rlkernel_pcgrl.games import sokoban
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.level import Level
from rlkernel_pcgrl.rules.statistics import Nearest

_MOVES = {(-1, 0): "u", (1, 0): "d", (0, -1): "l", (0, 1): "r"}


def title(game: Game) -> str:
    return rlkernel.printable(Path(names.game_name(game)).stem or type(game).__name__)


def fingerprint(levels: Sequence[Level]) -> str:
    """Return the name under which a browser keeps the marks of these levels, and of no others."""
    game, maps = levels[0].game, [each.map.tolist() for each in levels]
    return hashlib.sha256(json.dumps([title(game), game.legend.names, maps]).encode()).hexdigest()


def rules(game: Game) -> dict[str, Any]:
    legend, route = game.legend, game.main_route
    through = legend.indices(route.through if route else None)
    monsters = _monsters(game)
    tiles = [
        {
            "name": rlkernel.printable(tile.name),
            "open": index in through,
            "deadly": tile.deadly,
            "key": legend.locks.get(index),
            "usesKey": tile.uses_key,
            "isKey": index in legend.locks.values() or look.sprite == "key",
            "isTreasure": look.sprite in art.TREASURES and index in through,
            "isHero": look.sprite == "player",
            "isHarmless": index in monsters and index in through,
            "solid": index in legend.solid,
            "climbable": tile.climbable,
            "hangable": tile.hangable,
        }
        for index, (tile, look) in enumerate(zip(legend.tiles, art.looks(game), strict=True))
    ]
    found: dict[str, Any] = {"tiles": tiles, "floor": legend.floor, "wall": legend.wall}
    if isinstance(game, sokoban.Sokoban):
        return found | {"mode": "sokoban", "crates": sokoban.CRATES, "targets": sokoban.TARGETS}
    if game.movement.gravity:
        arcs = game.physics.arcs.tolist()
        return found | {"mode": "platformer", "arcs": arcs, "pit": game.movement.pit}
    return found | {"mode": "walk"}


def _monsters(game: Game) -> set[int]:
    """Return the tiles drawn as monsters, and those with no sprite that a goal keeps away."""
    sprites = [look.sprite for look in art.looks(game)]
    kept_away = [
        tile
        for goal in game.goals
        if isinstance(goal.of, Nearest) and goal.high is None
        for tile in game.legend.indices(goal.of.end)
    ]
    drawn = {tile for tile, sprite in enumerate(sprites) if sprite in art.MONSTERS}
    return drawn | {tile for tile in kept_away if sprites[tile] is None}


def level(checked: Level) -> dict[str, Any]:
    game, tiles = checked.game, checked.map
    stops, solution = _task(checked)
    return {
        "width": tiles.shape[1],
        "height": tiles.shape[0],
        "walls": picture.margins(game, tiles),
        "tiles": _packed(tiles),
        "backdrop": _packed(picture.backdrop(game, tiles)),
        "stops": stops,
        "solution": solution,
        "faults": rlkernel.printable("; ".join(checked.faults)),
        "row": jsonl.fields(checked),
    }


def over_picture(checked: Level) -> dict[str, Any]:
    """Return what differs in ``level`` where one picture shows all the terrain."""
    return {"walls": (0, 0), "backdrop": _packed(checked.game.terrain_under(checked.map))}


def _packed(tiles: Levels) -> str:
    """Return one character for each cell, counted from ``A``."""
    return (tiles + ord("A")).tobytes().decode()


def _task(checked: Level) -> tuple[list[int], str | None]:
    """Return the start and then the cells to be reached in turn, and the moves of a solution."""
    game, tiles = checked.game, checked.map

    def first_of(indices: tuple[int, ...]) -> list[int]:
        cells: list[int] = np.flatnonzero(np.isin(tiles, indices))[:1].tolist()
        return cells

    if isinstance(game, sokoban.Sokoban):
        solution = checked.details["solution"]
        return first_of(sokoban.PLAYERS), solution and solution.lower()
    if way := game.main_route:
        stops = [first_of(game.legend.indices(each)) for each in way.waypoints]
        return [each[0] for each in stops] if all(stops) else stops[0], _moves(checked.route)
    heroes = tuple(index for index, look in enumerate(art.looks(game)) if look.sprite == "player")
    if heroes or game.movement.gravity:
        return first_of(heroes), None
    route = _longest_path(game, tiles)
    ends = route[[0, -1]] @ [tiles.shape[1], 1] if len(route) > 1 else np.zeros(0)
    return ends.tolist(), _moves(route)


def _longest_path(game: Game, tiles: Levels) -> Ints:
    """Return the ``(n, 2)`` cells between the two far ends of a maze, which has no start."""
    grid, through = game.grid(tiles[None]), game.legend.grounds
    (length,), ((start, end),) = grid.longest_path(through)
    if length <= 0:
        return np.zeros((0, 2), int)
    (left,) = grid.distances(np.arange(tiles.size).reshape(1, *tiles.shape) == end, through)
    left = np.pad(np.where(np.isin(tiles, through), left, -1), 1, constant_values=-1)
    cells = [np.array(divmod(start, tiles.shape[1])) + 1]
    while remaining := left[*cells[-1]]:
        cells.append(next(at for at in cells[-1] + list(_MOVES) if left[*at] == remaining - 1))
    route: Ints = np.array(cells) - 1
    return route


def _moves(route: Ints) -> str | None:
    return "".join(_MOVES[dy, dx] for dy, dx in np.diff(route, axis=0).tolist()) or None
