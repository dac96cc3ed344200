"""The searches that a learned generator must beat. They climb the score, and learn nothing."""

import numpy as np

from rlkernel_pcgrl.arrays import Ints
from rlkernel_pcgrl.envs import edits
from rlkernel_pcgrl.envs.episodes import Episodes
from rlkernel_pcgrl.envs.task import Task
from rlkernel_pcgrl.games.statistics import Function
from rlkernel_pcgrl.games.stats import Stats
from rlkernel_pcgrl.play import Played

BEAM_WIDTH = 8
_SURE = 1e4  # More than any difference in score.
_PYTHON = 50  # How much slower than the kernels a user's function is taken to be.


def cost(task: Task, width: int) -> int:
    """About how many cells the search for one level reads, at the most."""
    slowdown = _PYTHON if any(isinstance(goal.of, Function) for goal in task.rules.goals) else 1
    return task.cells**2 * task.max_changes * len(task.rules.tiles) * width * slowdown


def beam(start: Episodes, width: int) -> Played:
    """The best level found from each start map. A width of 1 is greedy search.

    Each round tries every edit of the ``width`` best levels, improving or not, and never comes back
    to a level. It ends once every goal is met.
    """
    played = Played.blank(start)
    for row in range(len(start)):
        _search(start, row, width, played)
    return played


def _search(start: Episodes, row: int, width: int, best: Played) -> None:
    levels, stats = start.levels[[row]], start.stats.take(np.array([row]))
    seen, best_merit = {levels.tobytes()}, _merit(stats)[0]
    trails = np.zeros((1, 0, 2), np.int16)  # The edits that led to each level of the beam.
    generator = np.random.default_rng(0)
    for depth in range(1, start.task.max_changes + 1):
        if best_merit > 1.5 * _SURE:
            break
        parents, cells, tiles = edits.all_edits(stats.game, levels, start.pinned)
        levels, stats = edits.try_edits(levels, stats, parents, cells, tiles)
        last, merit = np.stack([cells, tiles], 1), _merit(stats)
        if merit[top := merit.argmax()] > best_merit:
            best_merit, best.levels[row], best.lengths[row] = merit[top], levels[top], depth
            best.stats.table[:, row] = stats.table[:, top]
            best.edits[row, :depth] = [*trails[parents[top]], last[top]]
        kept: list[int] = []
        # Ties fall at random: in a fixed order, the beam would only ever wander in one corner.
        for each in np.argsort(
            generator.random(len(levels)) / 2 - stats.score(edits.PLAYABLE_BONUS)
        ):
            if (key := levels[each].tobytes()) not in seen:
                seen.add(key)
                kept.append(each)
                if len(kept) == width:
                    break
        if not kept:
            break
        levels, stats = levels[kept], stats.take(np.array(kept))
        trails = np.concatenate([trails[parents[kept]], last[kept, None]], axis=1)


def _merit(stats: Stats) -> np.ndarray[tuple[int, ...], np.dtype[np.float64]]:
    """A level that meets every goal beats any win, and a win beats any score."""
    return _SURE * stats.meets_every_goal + _SURE * stats.wins + stats.score(edits.PLAYABLE_BONUS)


def at_cursor(episodes: Episodes) -> Ints:
    """A narrow agent that writes the tile that most improves the score, if any does."""
    parents, cells, tiles = edits.edits_at(episodes.task.rules, episodes.levels, episodes.cursor)
    _, after = edits.try_edits(episodes.levels, episodes.stats, parents, cells, tiles)
    gains = np.zeros((len(episodes), 1 + len(episodes.task.rules.tiles)))
    before = episodes.stats.score(edits.PLAYABLE_BONUS)
    gains[parents, 1 + tiles] = after.score(edits.PLAYABLE_BONUS) - before[parents]
    best: Ints = gains.argmax(1)
    return best
