"""Held-out scores that remember their rows, so that two systems can be compared row by row."""

from collections.abc import Callable
from typing import Any, Self, TypeAlias

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

import rlkernel

Array: TypeAlias = NDArray[Any]

_RESAMPLES = 2000


@attrs.frozen(eq=False)
class Score:
    """A figure over held-out rows. Make one with ``share``, ``mean`` or ``auroc``."""

    _rows: Array
    _statistic: Callable[[Array], float]
    _percent: bool = False

    @classmethod
    def share(cls, hits: ArrayLike) -> Self:
        """The share of rows that were got right."""
        return cls(np.asarray(hits, dtype=bool), lambda rows: float(rows.mean()), percent=True)

    @classmethod
    def mean(cls, totals: ArrayLike, counts: ArrayLike = 1, *, percent: bool = False) -> Self:
        """A mean over rows; or over tokens, given each row's total and its count of them."""
        rows = np.column_stack(np.broadcast_arrays(totals, counts)).astype(float)
        return cls(rows, lambda rows: float(rows[:, 0].sum() / rows[:, 1].sum()), percent)

    @classmethod
    def auroc(cls, values: ArrayLike, positive: ArrayLike) -> Self:
        """The chance that a positive row has a higher value than a negative one."""
        return cls(np.column_stack([values, positive]).astype(float), _auroc)

    @property
    def value(self) -> float:
        return self._statistic(self._rows)

    def result(self, system: str, measure: str) -> rlkernel.Result:
        if self._rows.dtype == bool:
            return rlkernel.Result.of_share(system, measure, self._rows)
        return self._bootstrap(system, measure, self._at)

    def change(self, before: "Score", system: str, measure: str) -> rlkernel.Result:
        """This score less ``before``, with an interval that pairs their rows."""
        return self._bootstrap(system, measure, lambda rows: self._at(rows) - before._at(rows))

    def _at(self, places: Array) -> float:
        return self._statistic(self._rows[places])

    def _bootstrap(
        self, system: str, measure: str, figure: Callable[[Array], float]
    ) -> rlkernel.Result:
        """Whole rows are resampled, since the tokens of one are not independent."""
        size, generator = len(self._rows), np.random.default_rng(0)
        value, bounds = figure(np.arange(size)), []
        if size > 1 and np.isfinite(value):
            figures = [figure(generator.integers(size, size=size)) for _ in range(_RESAMPLES)]
            bounds = list(np.nanquantile(figures, [0.025, 0.975]))
        return rlkernel.Result(system, measure, value, *bounds, percent=self._percent)


def _auroc(rows: Array) -> float:
    positives, negatives = rows[rows[:, 1] == 1, 0], np.sort(rows[rows[:, 1] == 0, 0])
    if not (positives.size and negatives.size):
        return np.nan
    beaten = np.searchsorted(negatives, positives) + np.searchsorted(negatives, positives, "right")
    return float(beaten.mean() / 2 / negatives.size)
