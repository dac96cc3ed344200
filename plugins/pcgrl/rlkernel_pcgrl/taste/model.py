"""A taste: a weighted sum of a level's features, learnt from marks."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import attrs
import numpy as np

from rlkernel_pcgrl.arrays import Floats, Levels
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.taste import regression
from rlkernel_pcgrl.taste.features import features_of, measure
from rlkernel_pcgrl.taste.marks import read_marks

_REACH = 3
"""Marks say nothing of values more than this many standard deviations from theirs."""


class Term(NamedTuple):
    """A feature's weight, and its mean and standard deviation in the marked levels."""

    weight: float
    mean: float
    deviation: float


@attrs.frozen(eq=False)
class Taste:
    game: Game = attrs.field(repr=False)
    terms: Mapping[str, Term]

    @classmethod
    def learn(cls, game: Game, files: Iterable[str | os.PathLike[str]]) -> Self:
        marks, features = read_marks(files, game), features_of(game)
        values = np.ma.masked_invalid(measure(game, [*features.values()], [m.level for m in marks]))
        varies = values.std(0).filled(0) > 1e-6
        names, values = np.array([*features])[varies].tolist(), values[:, varies]
        mean, deviation = values.mean(0).data, values.std(0).data
        liked = np.array([mark.liked for mark in marks])
        weights = regression.fit(_standardised(values.data, mean, deviation), liked)
        terms = map(Term, weights.tolist(), mean.tolist(), deviation.tolist())
        return cls(game, dict(zip(names, terms, strict=True)))

    def score(self, levels: Levels | Sequence[Levels]) -> Floats:
        """Return ``(B,)`` scores. Those of the marked levels have mean 0 and deviation 1."""
        features = features_of(self.game)
        values = measure(self.game, [features[name] for name in self.terms], levels)
        weights, mean, deviation = np.transpose([*self.terms.values()])
        scores: Floats = _standardised(values, mean, deviation) @ weights
        return scores

    def to_data(self) -> dict[str, Any]:
        """Return all but the game, as JSON can hold it."""
        return {"terms": {name: list(term) for name, term in self.terms.items()}}

    @classmethod
    def from_data(cls, game: Game, data: Mapping[str, Any]) -> Self:
        return cls(game, {name: Term(*term) for name, term in data["terms"].items()})


def _standardised(values: Floats, mean: Floats, deviation: Floats) -> Floats:
    return np.nan_to_num((values - mean) / deviation).clip(-_REACH, _REACH)
