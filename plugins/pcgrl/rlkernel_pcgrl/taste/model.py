"""A taste: a weighted sum of a level's features, learnt from marks."""

import functools
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import attrs
import numpy as np

import rlkernel
from rlkernel_pcgrl.arrays import Floats, Levels
from rlkernel_pcgrl.rules.game import Game
from rlkernel_pcgrl.taste import regression
from rlkernel_pcgrl.taste.features import Feature, features_of, measure
from rlkernel_pcgrl.taste.marks import read_marks

LEAST_MARKS, LEAST_OF_EACH = 10, 3
_REACH = 3
"""Marks say nothing of values more than this many standard deviations from theirs."""
_MOST_TERMS, _FAINT = 16, 0.04
"""A term with less than this share of the largest weight is not worth the time to measure."""
_MOST_SAID, _WORTH_SAYING, _SYNONYMS = 3, 0.4, 0.7
"""Only strong terms are put in words, and only one of two that are so correlated."""
_SIGNIFICANCE = 0.05


class Term(NamedTuple):
    """A feature's weight, and its mean and standard deviation in the marked levels."""

    weight: float
    mean: float
    deviation: float


@attrs.frozen(eq=False, slots=False)
class Taste:
    game: Game = attrs.field(repr=False)
    terms: Mapping[str, Term]
    """By the names of their features, the strongest first."""
    summary: str = ""
    """What was learnt, and how well it predicts marks that it was not fitted on, in words."""

    @classmethod
    def learn(cls, game: Game, files: Iterable[str | os.PathLike[str]]) -> Self:
        marks = read_marks(files, game)
        liked = np.array([mark.liked for mark in marks], bool)
        _check_enough(len(marks), int(liked.sum()))
        features, values = _varying(game, [mark.level for mark in marks])
        mean, deviation = np.nanmean(values, 0), np.nanstd(values, 0)
        values = _standardised(values, mean, deviation)
        odds = np.array([feature.odds for feature in features])
        (weights,) = regression.fit(values, odds, liked[None], np.ones((1, len(liked)), bool))
        kept = np.argsort(-abs(weights))[:_MOST_TERMS]
        kept = kept[abs(weights[kept]) >= _FAINT * abs(weights).max()]
        if (spread := np.std(values[:, kept] @ weights[kept])) < 1e-9:
            raise rlkernel.InputError("the liked and the disliked levels are alike; mark others")
        columns = np.transpose([weights / spread, mean, deviation]).tolist()
        words = _words([features[each] for each in kept], weights[kept], values[:, kept])
        accuracy = regression.cross_validate(values, odds, liked)
        terms = {features[each].name: Term(*columns[each]) for each in kept}
        return cls(game, terms, _summary(len(marks), words, accuracy))

    def score(self, levels: Levels | Sequence[Levels]) -> Floats:
        """Return ``(B,)`` scores. Those of the marked levels have mean 0 and deviation 1."""
        weights, mean, deviation = np.transpose([*self.terms.values()])
        values = measure(self.game, self._features, levels)
        scores: Floats = _standardised(values, mean, deviation) @ weights
        return scores

    @functools.cached_property
    def _features(self) -> list[Feature]:
        features = features_of(self.game)
        if missing := [name for name in self.terms if name not in features]:
            raise rlkernel.InputError(f"the taste is another game's: this has no {missing[0]!r}")
        return [features[name] for name in self.terms]

    def to_data(self) -> dict[str, Any]:
        """Return all but the game, as JSON can hold it."""
        terms = {name: list(term) for name, term in self.terms.items()}
        return {"summary": self.summary, "terms": terms}

    @classmethod
    def from_data(cls, game: Game, data: Mapping[str, Any]) -> Self:
        terms = {name: Term(*term) for name, term in data["terms"].items()}
        return cls(game, terms, data.get("summary", ""))


def _check_enough(marks: int, likes: int) -> None:
    if marks < LEAST_MARKS or min(likes, marks - likes) < LEAST_OF_EACH:
        raise rlkernel.InputError(
            f"the marks have {likes} liked and {marks - likes} disliked levels, and a taste needs "
            f"{LEAST_MARKS} marks, with {LEAST_OF_EACH} of each kind; mark more, about 40 in all"
        )


def _varying(game: Game, levels: Sequence[Levels]) -> tuple[list[Feature], Floats]:
    """Return the features in which levels differ, and their ``(B, features)`` values."""
    features = [*features_of(game).values()]
    values = measure(game, features, levels)
    (varying,) = np.nonzero(np.fmax.reduce(values) - np.fmin.reduce(values) > 1e-6)
    if not len(varying):
        raise rlkernel.InputError("the marked levels are all alike; mark some that differ")
    return [features[each] for each in varying], values[:, varying]


def _standardised(values: Floats, mean: Floats, deviation: Floats) -> Floats:
    return np.nan_to_num((values - mean) / deviation).clip(-_REACH, _REACH)


def _words(features: Sequence[Feature], weights: Floats, values: Floats) -> list[str]:
    """Say what the strongest features favour. They come in order of strength."""
    said: list[int] = []
    for each in np.flatnonzero(abs(weights) >= _WORTH_SAYING * abs(weights[0])).tolist():
        if (abs(values[:, each] @ values[:, said]) < _SYNONYMS * len(values)).all():
            said.append(each)
    return [features[n].name if weights[n] > 0 else features[n].opposite for n in said[:_MOST_SAID]]


def _summary(marks: int, words: Sequence[str], accuracy: regression.Accuracy) -> str:
    is_sure = accuracy.p_value <= _SIGNIFICANCE
    lines = [
        f"{'Learnt' if is_sure else 'A guess'} from {marks:,} marks: {'; '.join(words)}.",
        f"On marks that it was not fitted on, it ranks a liked level above a disliked one "
        f"{accuracy.auc:.0%} of the time (chance is 50%; p = {accuracy.p_value:.2g}).",
    ]
    doubt = "That is no better than chance. Mark more levels."
    return "\n".join(lines if is_sure else [*lines, doubt])
