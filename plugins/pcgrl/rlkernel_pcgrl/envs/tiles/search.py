"""Search baselines: greedy and beam search on the game's score, with no learning."""

import math

import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Ints, Levels
from rlkernel_pcgrl.envs.core.episodes import PLAYABLE_BONUS
from rlkernel_pcgrl.envs.core.polishing import Polish
from rlkernel_pcgrl.envs.core.rollouts import Rollout
from rlkernel_pcgrl.envs.tiles import edits
from rlkernel_pcgrl.envs.tiles.episodes import TileEpisodes
from rlkernel_pcgrl.envs.tiles.options import TileOptions
from rlkernel_pcgrl.rules.game import Stats
from rlkernel_pcgrl.rules.statistics import Function
from rlkernel_pcgrl.timing import deadline

BEAM_WIDTH = 8
_POLISH_STEP, _POLISH_TRIES = 8, 48
"""For so many of the task's polishing edits, search keeps the best of so many random ones."""
_TIER = 1e4  # More than any difference in score.
_PYTHON_SLOWDOWN = 50  # How much slower than the kernels a user's function is taken to be.


def cost(task: TileOptions, width: int) -> int:
    """Estimate the most cells that the search for one level reads."""
    slowdown = (
        _PYTHON_SLOWDOWN if any(isinstance(goal.of, Function) for goal in task.rules.goals) else 1
    )
    return task.cells**2 * task.max_changes * len(task.rules.tiles) * width * slowdown


def beam(start: TileEpisodes, width: int) -> Rollout:
    """Run beam search from each start map, for its best level. A width of 1 is greedy search.

    Each round tries every edit of the ``width`` best levels, improving or not, and never comes back
    to a level. It ends once every goal is met, and then polishes the level for any taste.
    """
    rollout = Rollout.unedited(start)
    for row in rlkernel.track(range(len(start)), "Beam search" if width > 1 else "Greedy search"):
        _search(start, row, width, rollout)
        if start.polish:
            _polish(start, row, start.polish, rollout)
    return rollout


def _search(start: TileEpisodes, row: int, width: int, best: Rollout) -> None:
    levels, stats = start.levels[[row]], start.stats.take(np.array([row]))
    seen, best_objective = {levels.tobytes()}, _objective(stats)[0]
    histories = np.zeros((1, 0, 2), np.int16)  # The edits that led to each level of the beam.
    rng, pinned = np.random.default_rng(0), None if start.pinned is None else start.pinned[row]
    for depth in range(1, start.task.max_changes + 1):
        if best_objective > 1.5 * _TIER:
            break
        parents, cells, tiles = edits.all_edits(stats.game, levels, pinned)
        stats = edits.measure_edits(levels, stats, parents, cells, tiles)
        last, objective = np.stack([cells, tiles], 1), _objective(stats)
        if objective[top := objective.argmax()] > best_objective:
            best_objective, best.lengths[row] = objective[top], depth
            best.levels[row] = _edited(levels[parents[top]], *last[top])
            best.stats.table[:, row] = stats.table[:, top]
            best.edits[row] = np.array([*histories[parents[top]], last[top]], np.int16)
        kept: list[int] = []
        # Ties fall at random: in a fixed order, the beam would only ever wander in one corner.
        for each in np.argsort(rng.random(len(cells)) / 2 - stats.score(PLAYABLE_BONUS)):
            if (key := _edited(levels[parents[each]], *last[each]).tobytes()) not in seen:
                seen.add(key)
                kept.append(each)
                if len(kept) == width:
                    break
        if not kept:
            break
        levels = edits.apply_edits(levels, parents[kept], cells[kept], tiles[kept])
        stats = stats.take(np.array(kept))
        histories = np.concatenate([histories[parents[kept]], last[kept, None]], axis=1)


def _polish(start: TileEpisodes, row: int, polish: Polish, best: Rollout) -> None:
    """Climb in taste from a level that meets every goal, by edits after which it still does."""
    level, copies = best.levels[row], np.full(_POLISH_TRIES, row)
    old, rng = best.stats.take(copies), start.rng
    if not old.meets_every_goal.all():
        return
    pinned = None if start.pinned is None else start.pinned[copies]
    free = np.arange(level.size) if pinned is None else np.flatnonzero(~pinned[0])
    for _ in range(math.ceil(polish.edits / _POLISH_STEP)):
        deadline.check()
        cells, tiles = (
            rng.choice(free, len(copies)),
            rng.integers(len(old.game.tiles), size=len(copies)),
        )
        tried = edits.write_or_move(best.levels[copies], cells, tiles, pinned)
        new = Stats(old.game, old.game.table(tried), old.bounds)
        (verified,) = np.nonzero(new.meets_every_goal)
        if top := polish.taste(np.concatenate([level[None], tried[verified]])).argmax():
            chosen = verified[top - 1]
            changed = np.flatnonzero(tried[chosen] != level)
            level[:], best.stats.table[:, row] = tried[chosen], new.table[:, chosen]
            written = np.stack([changed, level.take(changed)], 1)
            best.edits[row] = np.concatenate([best.edits[row], written], dtype=np.int16)
            best.lengths[row] += 1


def _edited(level: Levels, cell: int, tile: int) -> Levels:
    copy = level.copy()
    copy.flat[cell] = tile
    return copy


def _objective(stats: Stats) -> np.ndarray[tuple[int, ...], np.dtype[np.float64]]:
    """Rank levels: one that meets every goal beats any win, and a win beats any score."""
    return _TIER * stats.meets_every_goal + _TIER * stats.wins + stats.score(PLAYABLE_BONUS)


def greedy_at_cursor(episodes: TileEpisodes) -> Ints:
    """Choose the narrow action that most improves the score, or keep the tile if none does."""
    parents, cells, tiles = edits.edits_at(episodes.task.rules, episodes.levels, episodes.cursor)
    after = edits.measure_edits(episodes.levels, episodes.stats, parents, cells, tiles)
    gains = np.zeros((len(episodes), 1 + len(episodes.task.rules.tiles)))
    before = episodes.stats.score(PLAYABLE_BONUS)
    gains[parents, 1 + tiles] = after.score(PLAYABLE_BONUS) - before[parents]
    best: Ints = gains.argmax(1)
    return best
