"""The searches that a learned generator must beat. They climb the score, and learn nothing."""

import numpy as np

from rlkernel_pcgrl.arrays import Ints, Levels
from rlkernel_pcgrl.envs import edits
from rlkernel_pcgrl.envs.episodes import Episodes
from rlkernel_pcgrl.games.game import Stats

_SURE = 1e4  # More than any difference in score.


def beam(start: Levels, stats: Stats, max_changes: int, width: int) -> Levels:
    """The best level found from one ``(height, width)`` map, with ``stats`` of that map alone.

    Each round tries every edit of the ``width`` best levels, improving or not, and never comes back
    to a level. It ends once every goal is met. A width of 1 is greedy search.
    """
    levels, seen = start[None], {start.tobytes()}
    generator = np.random.default_rng(0)
    best, best_merit = start, _merit(stats)[0]
    for _ in range(max_changes):
        if best_merit > 1.5 * _SURE:
            break
        levels, stats = edits.try_edits(levels, stats, *edits.all_edits(stats.game, levels))
        merit = _merit(stats)
        if merit.max() > best_merit:
            best, best_merit = levels[merit.argmax()].copy(), merit.max()
        kept: list[int] = []
        # Ties fall at random: in a fixed order, the beam would only ever wander in one corner.
        for row in np.argsort(
            generator.random(len(levels)) / 2 - stats.score(edits.PLAYABLE_BONUS)
        ):
            if (key := levels[row].tobytes()) not in seen:
                seen.add(key)
                kept.append(row)
                if len(kept) == width:
                    break
        if not kept:
            break
        levels, stats = levels[kept], stats.take(np.array(kept))
    return best


def _merit(stats: Stats) -> np.ndarray[tuple[int, ...], np.dtype[np.float64]]:
    """A level that meets every goal beats any win, and a win beats any score."""
    return _SURE * stats.meets_every_goal + _SURE * stats.wins + stats.score(edits.PLAYABLE_BONUS)


def greedy_at_cursor(episodes: Episodes) -> Ints:
    """A narrow agent that writes the tile that most improves the score, if any does."""
    parents, cells, tiles = edits.edits_at(episodes.task.rules, episodes.levels, episodes.cursor)
    _, after = edits.try_edits(episodes.levels, episodes.stats, parents, cells, tiles)
    gains = np.zeros((len(episodes), 1 + len(episodes.task.rules.tiles)))
    before = episodes.stats.score(edits.PLAYABLE_BONUS)
    gains[parents, 1 + tiles] = after.score(edits.PLAYABLE_BONUS) - before[parents]
    best: Ints = gains.argmax(1)
    return best
