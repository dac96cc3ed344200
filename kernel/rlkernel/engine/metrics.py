"""Averaging the values recorded during one update, on all ranks, into one point per metric."""

from collections.abc import Iterable
from typing import Self

import attrs


@attrs.define
class MetricMeans:
    _sums: dict[str, tuple[float, float]] = attrs.Factory(dict)
    """Each name's total, and the count that it is over."""
    _loss_weights: dict[str, float] = attrs.Factory(dict)

    def add(self, name: str, total: float, count: float, loss_weight: float | None = None) -> None:
        before, counted = self._sums.get(name, (0.0, 0.0))
        self._sums[name] = before + total, counted + count
        if loss_weight is not None:
            self._loss_weights[name] = loss_weight

    def add_to_sum(self, name: str, amount: float) -> None:
        """Add to a metric that is each rank's sum over the update, and not a mean."""
        self.add(name, amount, name not in self._sums)

    @classmethod
    def merged(cls, parts: Iterable[Self]) -> Self:
        whole = cls()
        for part in parts:
            for name, (total, count) in part._sums.items():
                whole.add(name, total, count, part._loss_weights.get(name))
        return whole

    def means(self) -> dict[str, float]:
        means = {name: total / count for name, (total, count) in self._sums.items()}
        # From the terms' means, since terms may have been called on different pieces.
        for name, weight in self._loss_weights.items():
            total = f"{name.rpartition('/')[0]}/total"
            means[total] = means.get(total, 0.0) + weight * means[name]
        return means
