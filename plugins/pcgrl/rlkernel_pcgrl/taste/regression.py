"""Fitting weights to marks."""

import numpy as np

from rlkernel_pcgrl.arrays import Flags, Floats


def fit(values: Floats, liked: Flags) -> Floats:
    """Weigh ``(marks, features)`` standard scores by the evidence that each explains the marks."""
    correlation = values.T @ (liked - liked.mean()) / (len(liked) * liked.std())
    weights: Floats = correlation * (1.01 - correlation**2) ** (-len(liked) / 4)
    return weights / np.std(values @ weights)
