"""Checking the levels of a file against a game's rules."""

import os
from collections.abc import Iterator, Mapping

import attrs

from rlkernel_pcgrl.arrays import Levels
from rlkernel_pcgrl.finding_rules import find_rules
from rlkernel_pcgrl.formats.reading import read_levels
from rlkernel_pcgrl.game_files import GameSource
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
    trust: bool = False,
) -> Iterator[Level]:
    """Check each level of a JSON Lines, text, XSB, Tiled or LDtk file against a game, in order.

    ``game`` may be a run, whose copy of the rules is used; ``trust`` lets it run where it is code.
    The whole file is read first, so a mistake in it is raised here. ``budget`` is the states that
    the Sokoban solver may visit on each level.
    """
    rules = with_budget(find_rules(game, trust=trust), budget)
    return (check_map(tiles, rules) for tiles in read_levels(file, rules, tile_ids))


def with_budget(game: Game, budget: int) -> Game:
    """Set a game's solver's budget, if it has one."""
    return attrs.evolve(game, budget=budget) if isinstance(game, Sokoban) else game


def check_map(tiles: Levels, rules: Game) -> Level:
    return Level.from_stats(tiles, rules.stats(tiles[None]), 0, start_known=False)
