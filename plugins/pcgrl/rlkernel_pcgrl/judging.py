"""Judging level files from anywhere."""

import os
from collections.abc import Iterator, Mapping

import attrs

from rlkernel_pcgrl.formats.reading import read_levels
from rlkernel_pcgrl.games.files import GameSource, find_game
from rlkernel_pcgrl.games.sokoban import Sokoban
from rlkernel_pcgrl.level import Level

SOLVER_BUDGET = 20_000_000


def check(
    file: str | os.PathLike[str],
    game: GameSource,
    *,
    tile_ids: Mapping[str, int] | None = None,
    budget: int = SOLVER_BUDGET,
) -> Iterator[Level]:
    """The verdict on each level of a JSON Lines, text, XSB or Tiled file, in order.

    The whole file is read first, so a mistake in it is raised here. ``budget`` is the states that
    the Sokoban solver may visit on each level.
    """
    rules = find_game(game)
    if isinstance(rules, Sokoban):
        rules = attrs.evolve(rules, budget=budget)
    maps = read_levels(file, rules, tile_ids)
    return (Level.judge(tiles, rules.stats(tiles[None]), 0, start_known=False) for tiles in maps)
