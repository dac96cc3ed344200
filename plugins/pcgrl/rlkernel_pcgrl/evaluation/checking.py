"""Checking the levels of a file against a game's rules."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs

import rlkernel
from rlkernel_pcgrl.arrays import Levels
from rlkernel_pcgrl.formats.canvas import Drawing
from rlkernel_pcgrl.formats.reading import read_drawings
from rlkernel_pcgrl.formats.tile_ids import TileIds
from rlkernel_pcgrl.games.sokoban import Sokoban
from rlkernel_pcgrl.loading.games import GameSource
from rlkernel_pcgrl.loading.runs import find_rules
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.rules.level import Level
from rlkernel_pcgrl.timing import compiling

SOLVER_BUDGET = 20_000_000


def check(
    file: str | os.PathLike[str],
    game: GameSource,
    *,
    tile_ids: TileIds | None = None,
    budget: int = SOLVER_BUDGET,
    trust: bool = False,
) -> Iterator[Level]:
    """Check each level of a JSON Lines, text, XSB, Tiled or LDtk file against a game, in order.

    ``game`` may be a run, whose copy of the rules is used; ``trust`` lets it run where it is code.
    The whole file is read first, so a mistake in it is raised here. ``budget`` is the states that
    the Sokoban solver may visit on each level.
    """
    rules, inputs = with_budget(find_rules(game, trust=trust), budget), [Path(file).absolute()]
    maps = read_drawings(file, rules, tile_ids)
    return (attrs.evolve(_check_drawing(each, rules), inputs=inputs) for each in maps)


def with_budget(game: Game, budget: int) -> Game:
    """Set a game's solver's budget, if it has one."""
    if not isinstance(game, Sokoban):
        return game
    budgeted = attrs.evolve(game, budget=budget)
    budgeted.inputs = game.inputs
    return budgeted


def check_maps(maps: Sequence[Drawing], rules: Game) -> Iterator[Level]:
    """Check each map, and show the progress."""
    with rlkernel.progress("Checking levels", len(maps)) as phase:
        for drawing in maps:
            with compiling.set_apart(phase):
                level = _check_drawing(drawing, rules)
            yield level
            phase.advance()


def _check_drawing(drawing: Drawing, rules: Game) -> Level:
    level = attrs.evolve(check_map(drawing.map, rules), art=drawing.art)
    return level.unplayable(drawing.clashes) if drawing.clashes else level


def check_map(tiles: Levels, rules: Game) -> Level:
    return Level.from_stats(tiles, rules.stats(tiles[None]), 0, start_known=False)
