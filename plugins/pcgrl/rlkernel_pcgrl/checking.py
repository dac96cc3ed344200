"""Checking the levels of a file against a game's rules."""

import os
from collections.abc import Iterator, Mapping

import attrs

from rlkernel_pcgrl.arrays import Levels
from rlkernel_pcgrl.formats.reading import read_levels
from rlkernel_pcgrl.game_files import GameSource, find_game
from rlkernel_pcgrl.games.sokoban import Sokoban
from rlkernel_pcgrl.level import Level
from rlkernel_pcgrl.rules.game import Game

SOLVER_BUDGET = 20_000_000


def check(
    file: str | os.PathLike[str],
    game: GameSource,
    *,
    tile_ids: Mapping[str, int] | None = None,
    budget: int = SOLVER_BUDGET,
) -> Iterator[Level]:
    """Check each level of a JSON Lines, text, XSB or Tiled file against a game, in order.

    The whole file is read first, so a mistake in it is raised here. ``budget`` is the states that
    the Sokoban solver may visit on each level.
    """
    rules = game_with_budget(game, budget)
    return (check_map(tiles, rules) for tiles in read_levels(file, rules, tile_ids))


def game_with_budget(game: GameSource, budget: int) -> Game:
    """Load a game, and set its solver's budget if it has one."""
    rules = find_game(game)
    return attrs.evolve(rules, budget=budget) if isinstance(rules, Sokoban) else rules


def check_map(tiles: Levels, rules: Game) -> Level:
    return Level.from_stats(tiles, rules.stats(tiles[None]), 0, start_known=False)
