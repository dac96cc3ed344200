"""Held-out scores that remember their rows, so that two systems can be compared row by row."""

from collections.abc import Callable
from typing import Any, Self, TypeAlias

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

import rlkernel

Array: TypeAlias = NDArray[Any]
Statistic: TypeAlias = Callable[[Array], Array]
"""From ``(samples, rows)``, how often each row is in each sample, to each sample's figure."""

_BLOCKS, _RESAMPLES_A_BLOCK = 10, 200


@attrs.frozen(eq=False)
class Score:
    """A figure over held-out rows. Make one with ``of_share``, ``of_mean`` or ``of_auroc``."""

    _size: int
    _statistic: Statistic
    _percent: bool = False
    _hits: Array | None = None

    @classmethod
    def of_share(cls, hits: ArrayLike) -> Self:
        """The share of rows that were got right."""
        outcomes = np.asarray(hits, dtype=bool)
        return attrs.evolve(cls.of_mean(outcomes, percent=True), hits=outcomes)

    @classmethod
    def of_mean(cls, totals: ArrayLike, counts: ArrayLike = 1, *, percent: bool = False) -> Self:
        """A mean over rows; or over tokens, given each row's total and its count of them."""
        above, below = np.broadcast_arrays(np.asarray(totals, dtype=float), counts)
        return cls(len(above), lambda times: (times @ above) / (times @ below), percent)

    @classmethod
    def of_auroc(cls, values: ArrayLike, positive: ArrayLike) -> Self:
        """The chance that a positive row has a higher value than a negative one. A tie is half."""
        numbers, flags = np.asarray(values), np.asarray(positive, dtype=bool)
        negatives = np.flatnonzero(~flags)[np.argsort(numbers[~flags])]
        below = np.searchsorted(numbers[negatives], numbers[flags], "left")
        not_above = np.searchsorted(numbers[negatives], numbers[flags], "right")

        def statistic(times: Array) -> Array:
            passed = np.pad(times[:, negatives].cumsum(1), [(0, 0), (1, 0)])
            wins = (times[:, flags] * (passed[:, below] + passed[:, not_above]) / 2).sum(1)
            with np.errstate(invalid="ignore"):  # A sample of one class has no figure.
                return np.asarray(wins / (times[:, flags].sum(1) * passed[:, -1]))

        return cls(len(numbers), statistic)

    @property
    def value(self) -> float:
        return self._whole(self._statistic)

    def result(self, system: str, measure: str) -> rlkernel.Result:
        if self._hits is not None:
            return rlkernel.Result.of_share(system, measure, self._hits)
        return self._bootstrap(system, measure, self._statistic)

    def change(self, before: "Score", system: str, measure: str) -> rlkernel.Result:
        """This score less ``before``, with an interval that pairs their rows."""
        return self._bootstrap(
            system, measure, lambda times: self._statistic(times) - before._statistic(times)
        )

    def _whole(self, statistic: Statistic) -> float:
        return float(statistic(np.ones((1, self._size)))[0])

    def _bootstrap(self, system: str, measure: str, statistic: Statistic) -> rlkernel.Result:
        """Whole rows are resampled, since the tokens of one are not independent."""
        value, bounds = self._whole(statistic), []
        if self._size > 1 and np.isfinite(value):
            generator, even = np.random.default_rng(0), np.full(self._size, 1 / self._size)
            figures = [
                statistic(generator.multinomial(self._size, even, _RESAMPLES_A_BLOCK))
                for _ in range(_BLOCKS)
            ]
            bounds = list(np.nanquantile(figures, [0.025, 0.975]))
        return rlkernel.Result(system, measure, value, *bounds, percent=self._percent)
