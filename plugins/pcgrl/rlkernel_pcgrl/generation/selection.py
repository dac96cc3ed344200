"""Choosing, from more levels than are wanted, those that are least alike or best liked."""

import itertools
from collections.abc import Sequence

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Hamming, Indel

from rlkernel_pcgrl.arrays import Floats
from rlkernel_pcgrl.rules.level import Level
from rlkernel_pcgrl.taste.model import Taste

_SHARPNESS = 16
"""Similarities are summed at this power, so that one near copy outweighs many faint likenesses."""
_COPY = 4
"""A copy of a chosen level's solution costs this many standard deviations of a taste."""
_FLIPS = list(itertools.product((1, -1), repeat=2))
_TURNS = [
    str.maketrans("lrudLRUD", each + each.upper())
    for each in ("lrud", "rlud", "lrdu", "rldu", "udlr", "dulr", "udrl", "durl")
]


def best_liked(
    groups: Sequence[Sequence[Level]], counts: Sequence[int], taste: Taste, oversample: int
) -> list[list[Level]]:
    """Keep ``counts`` of each group: high scores, unless they are too like earlier choices.

    With ``oversample``, keep the most varied of so many times as many.
    """
    scores = taste.score([level.map for group in groups for level in group])
    liked = most_varied(groups, [oversample * count for count in counts], -scores / _COPY)
    return most_varied(liked, counts) if oversample > 1 else liked


def most_varied(
    groups: Sequence[Sequence[Level]], counts: Sequence[int], handicaps: Floats | float = 0
) -> list[list[Level]]:
    """Keep ``counts`` of each group. Each choice is the level least like all those before it.

    ``handicaps`` count against the levels, in the order of ``groups``, as so many copies would.
    """
    levels = list(itertools.chain(*groups))
    group = np.arange(len(groups)).repeat([*map(len, groups)])
    views, metric = [*map(_solutions, levels)], Indel.normalized_similarity
    if not any(each[0] for each in views):  # The game has no route.
        views, metric = [*map(_tiles, levels)], Hamming.normalized_similarity
    plain, crowding = [each[0] for each in views], np.zeros(len(levels)) + handicaps
    kept: list[list[Level]] = [[] for _ in groups]
    while np.isfinite(crowding).any():
        best = int(crowding.argmin())
        kept[group[best]].append(levels[best])
        similarity = process.cdist(views[best], plain, scorer=metric)
        crowding += similarity.max(0) ** _SHARPNESS
        is_full = len(kept[group[best]]) == counts[group[best]]
        crowding[group == group[best] if is_full else best] = np.inf
    return kept


def _solutions(level: Level) -> list[str]:
    """Spell a level's solution, as it is and as it would be in each mirror image.

    For Sokoban that has a letter for each straight walk or push, and otherwise one for each cell.
    """
    if moves := level.details.get("solution"):
        runs = "".join(move for move, _ in itertools.groupby(moves))
        return [runs.translate(turn) for turn in _TURNS]
    cells, (rows, columns) = np.arange(level.map.size).reshape(level.map.shape), level.route.T
    return ["".join(map(chr, cells[::y, ::x][rows, columns])) for y, x in _FLIPS]


def _tiles(level: Level) -> list[str]:
    return [level.map[::y, ::x].tobytes().decode("latin-1") for y, x in _FLIPS]
