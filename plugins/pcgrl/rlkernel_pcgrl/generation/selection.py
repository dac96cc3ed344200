"""Choosing, from more levels than are wanted, those whose solutions are least alike."""

import itertools
from collections.abc import Sequence

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Indel

import rlkernel
from rlkernel_pcgrl.games.sokoban import Sokoban
from rlkernel_pcgrl.level import Level
from rlkernel_pcgrl.rules.game import Game

_SHARPNESS = 16
"""Similarities are summed at this power, so that one near copy outweighs many faint likenesses."""
_TURNS = [
    str.maketrans("lrudLRUD", each + each.upper())
    for each in ("lrud", "rlud", "lrdu", "rldu", "udlr", "dulr", "udrl", "durl")
]


def check(game: Game) -> None:
    if not (game.main_route or isinstance(game, Sokoban)):
        raise rlkernel.InputError(
            "oversampling compares the ways through levels, so the game needs a `route` goal"
        )


def most_varied(groups: Sequence[Sequence[Level]], counts: Sequence[int]) -> list[list[Level]]:
    """Keep ``counts`` of each group. Each choice is the level least like all those before it."""
    levels = list(itertools.chain(*groups))
    group = np.arange(len(groups)).repeat([*map(len, groups)])
    views = [_views(level) for level in levels]
    solutions, crowding = [each[0] for each in views], np.zeros(len(levels))
    kept: list[list[Level]] = [[] for _ in groups]
    while np.isfinite(crowding).any():
        best = int(crowding.argmin())
        kept[group[best]].append(levels[best])
        similarity = process.cdist(views[best], solutions, scorer=Indel.normalized_similarity)
        crowding += similarity.max(0) ** _SHARPNESS
        is_full = len(kept[group[best]]) == counts[group[best]]
        crowding[group == group[best] if is_full else best] = np.inf
    return kept


def _views(level: Level) -> list[str]:
    """Spell a level's solution, as it is and as it would be in each mirror image.

    For Sokoban that has a letter for each straight walk or push, and otherwise one for each cell.
    """
    if moves := level.details.get("solution"):
        runs = "".join(move for move, _ in itertools.groupby(moves))
        return [runs.translate(turn) for turn in _TURNS]
    cells, (rows, columns) = np.arange(level.map.size).reshape(level.map.shape), level.route.T
    flips = itertools.product((1, -1), repeat=2)
    return ["".join(map(chr, cells[::y, ::x][rows, columns])) for y, x in flips]
