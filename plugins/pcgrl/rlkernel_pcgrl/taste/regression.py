"""Sparse Bayesian regression of marks on features, and how well it predicts unseen marks."""

from typing import NamedTuple

import numpy as np

from rlkernel_pcgrl.arrays import Flags, Floats

_EFFECTS, _EFFECT_VARIANCE, _NOISE_VARIANCE = 4, 0.15, 0.6
"""The prior, in shares of the marks' variance. A few dozen marks are too few to estimate it."""
_SWEEPS = 8
_FOLDS, _SHUFFLES = 5, 199


class Accuracy(NamedTuple):
    auc: float
    """How often a liked level outscores a disliked one, when neither was fitted on."""
    p_value: float
    """How often marks that are shuffled among the levels do as well."""


def fit(values: Floats, odds: Floats, liked: Flags, used: Flags) -> Floats:
    """Return the posterior mean weights of ``N`` regressions, as ``(N, features)``.

    ``values`` are ``(marks, features)`` standard scores, and ``odds`` the features' prior odds.
    ``liked`` and ``used`` are ``(N, marks)``: each regression's marks, and those that it sees.
    The model is a sum of single effects (SuSiE; Wang et al., 2020): each effect belongs to one
    feature, and is shared among the features by the evidence for each.
    """
    share = liked.mean(1, where=used, keepdims=True)
    targets = used * (liked - share) / np.sqrt(share * (1 - share))
    variance = 1 / (used @ values**2 / _NOISE_VARIANCE + 1 / _EFFECT_VARIANCE)
    log_prior = np.log(odds * np.sqrt(variance))
    effects = np.zeros((_EFFECTS, *variance.shape))
    for effect in [*effects] * _SWEEPS:
        residuals = targets - used * ((effects.sum(0) - effect) @ values.T)
        mean = variance * (residuals @ values) / _NOISE_VARIANCE
        evidence = log_prior + mean**2 / (2 * variance)
        shares = np.exp(evidence - evidence.max(1, keepdims=True))
        effect[:] = mean * shares / shares.sum(1, keepdims=True)
    weights: Floats = effects.sum(0)
    return weights


def cross_validate(values: Floats, odds: Floats, liked: Flags) -> Accuracy:
    """Measure ``fit`` on stratified folds of ``(marks,)`` marks, with a permutation test."""
    rng = np.random.default_rng(0)
    marks = np.array([liked, *(rng.permutation(liked) for _ in range(_SHUFFLES))])
    folds = (marks + rng.random(marks.shape)).argsort(1).argsort(1) % _FOLDS
    scores = np.zeros(marks.shape)
    for fold in range(_FOLDS):
        scores += (folds == fold) * (fit(values, odds, marks, folds != fold) @ values.T)
    auc, *by_chance = map(_auc, scores, marks)
    return Accuracy(auc, (1 + sum(each >= auc for each in by_chance)) / (1 + _SHUFFLES))


def _auc(scores: Floats, liked: Flags) -> float:
    return float(1 + np.sign(scores[liked, None] - scores[~liked]).mean()) / 2
