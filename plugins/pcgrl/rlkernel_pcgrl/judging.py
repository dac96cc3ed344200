"""Judging level files from anywhere."""

import os
from collections.abc import Iterator
from pathlib import Path

import attrs

from rlkernel_pcgrl.games.files import find_game
from rlkernel_pcgrl.formats import read_maps
from rlkernel_pcgrl.games.game import Game
from rlkernel_pcgrl.games.sokoban import Sokoban
from rlkernel_pcgrl.level import Level

SOLVER_BUDGET = 20_000_000


def check(
    file: str | os.PathLike[str], game: str | Game, *, budget: int = SOLVER_BUDGET
) -> Iterator[Level]:
    """The verdict on each level of a JSON Lines, text or XSB file, in order.

    The whole file is read first, so a mistake in it is raised here. ``budget`` is the states that
    the Sokoban solver may visit on each level.
    """
    rules = find_game(game)
    if isinstance(rules, Sokoban):
        rules = attrs.evolve(rules, budget=budget)
    maps = read_maps(Path(file), rules)
    return (Level.judge(tiles, rules.stats(tiles[None]), 0, start_known=False) for tiles in maps)
