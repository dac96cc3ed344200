"""The reward ``taste``, which is learnt from the marks that a person gave to levels."""

import functools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeAlias

import attrs
import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Floats, Levels
from rlkernel_pcgrl.batch import LevelBatch
from rlkernel_pcgrl.rules.game import Game, Stats
from rlkernel_pcgrl.taste.model import Taste

Scorer: TypeAlias = Callable[[Levels], Floats]
"""From ``(B, height, width)`` levels to their ``(B,)`` scores."""

_REACH = 2.5
"""Scores are clipped at this many deviations: beyond the marked levels, a taste is a guess."""
_KEPT_CELLS = 4_000_000
_DECIMALS = 6
"""Rounding makes a level's score the same in whichever batch it is first met."""


@attrs.define(kw_only=True)
class TasteReward:
    """Reward each edit that makes a level more like those that were marked as liked."""

    marks: Path | list[Path]
    """A file of marks from the playtest page, or a list of them."""
    learnt: dict[str, Any] | None = None
    """The taste, filled in when a run starts, so that the run does not need the marks again."""

    _taste: Taste | None = attrs.field(default=None, init=False, repr=False, eq=False)
    _scores: dict[tuple[int, bytes], float] = attrs.field(
        factory=dict, init=False, repr=False, eq=False
    )

    @rlkernel.hookimpl
    def on_start(self, run: rlkernel.Run) -> None:
        game = getattr(run.config.env and run.config.env.instance, "rules", None)
        if game is None:
            raise rlkernel.InputError("the reward taste needs an env of levels")
        files = self.marks if isinstance(self.marks, list) else [self.marks]
        source = rlkernel.digest(map(str, files))
        is_kept = self.learnt and self.learnt.get("source") == source
        # A run that starts from another's config.yaml learns from the marks as they are now.
        is_new = run.training and run.step == 0 and all(map(Path.exists, files))
        if is_new or not is_kept:
            taste = Taste.learn(game, files)
            self.learnt = {"source": source, "taste": taste.to_data()}
            for line in taste.summary.splitlines():
                run.log.info("taste", message=line)

    def score(self, game: Game, levels: Levels) -> Floats:
        """Return ``(B,)`` scores. Recent ones are kept, as each level is asked about many times."""
        if self._taste is None:
            assert self.learnt
            self._taste = Taste.from_data(game, self.learnt["taste"])
        if len(self._scores) * levels[0].size > _KEPT_CELLS:
            self._scores.clear()
        keys = [(len(level), level.tobytes()) for level in levels]
        if new := {key: row for row, key in enumerate(keys) if key not in self._scores}:
            scores = self._taste.score(levels[[*new.values()]]).clip(-_REACH, _REACH)
            self._scores.update(zip(new, scores.round(_DECIMALS).tolist(), strict=True))
        return np.array([self._scores[key] for key in keys])

    @rlkernel.hookimpl
    def compute_reward(self, batch: LevelBatch) -> Floats:
        score = functools.partial(self.score, batch.stats.game)
        before = verified_scores(score, batch.previous_levels, batch.previous_stats)
        return verified_scores(score, batch.levels, batch.stats) - before


def verified_scores(taste: Scorer, levels: Levels, stats: Stats) -> Floats:
    """Return ``(B,)`` scores, with the lowest for a level that misses a goal.

    So meeting the goals always pays, and a policy cannot please a taste with a broken level.
    """
    scores = np.full(len(levels), -_REACH)
    if (verified := stats.meets_every_goal).any():
        scores[verified] = taste(levels[verified])
    return scores


def scorer_of(terms: Iterable[rlkernel.Component[Any]], game: Game) -> Scorer | None:
    """Return the weighted mean of the tastes among a run's rewards, if there are any."""
    tastes = [(t.weight, t.instance) for t in terms if isinstance(t.instance, TasteReward)]
    if not (total := sum(abs(weight) for weight, _ in tastes)):
        return None
    return lambda levels: np.sum([w / total * each.score(game, levels) for w, each in tastes], 0)
