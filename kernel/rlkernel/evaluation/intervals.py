"""95% confidence intervals."""

import math
import statistics
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Statistic: TypeAlias = Callable[[NDArray[Any]], NDArray[Any]]
"""A function from ``(resamples, cases)`` counts of each case to one value per resample."""
Interval: TypeAlias = tuple[float, float] | tuple[None, None]

_Z = statistics.NormalDist().inv_cdf(0.975)
_RESAMPLES, _COUNTS_AT_ONCE = 2000, 1_000_000
# The 97.5% points of Student's t, from 1 degree of freedom to 10.
_T = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228)


def wilson(share: float, count: int) -> Interval:
    """Return the Wilson (1927) score interval of a proportion."""
    pull = _Z**2 / count
    centre = (share + pull / 2) / (1 + pull)
    half_width = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return min(max(centre - half_width, 0), share), max(min(centre + half_width, 1), share)


def bootstrap(statistic: Statistic, cases: int) -> Interval:
    """Return the percentile bootstrap interval of a statistic, resampling whole cases."""
    if cases < 2:
        return None, None
    generator, block, estimates = np.random.default_rng(0), max(1, _COUNTS_AT_ONCE // cases), []
    for start in range(0, _RESAMPLES, block):
        picks = generator.integers(cases, size=(min(block, _RESAMPLES - start), cases))
        estimates.append(statistic(np.array([np.bincount(row, minlength=cases) for row in picks])))
    low, high = np.nanquantile(np.concatenate(estimates), [0.025, 0.975])
    return float(low), float(high)


def student(values: Sequence[float]) -> Interval:
    """Return Student's t interval of a mean of few values, where a bootstrap is too narrow."""
    freedom = len(values) - 1
    if freedom < 1:
        return None, None
    series = _Z + 2.372 / freedom + 2.823 / freedom**2  # Abramowitz and Stegun, 26.7.5
    t = _T[freedom - 1] if freedom <= len(_T) else series
    with np.errstate(over="ignore"):
        mean = float(np.mean(values))
        half_width = t * float(np.std(values, ddof=1)) / len(values) ** 0.5
    return mean - half_width, mean + half_width
