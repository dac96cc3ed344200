"""Per-case test scores, and paired bootstrap comparisons between systems."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

from rlkernel.evaluation import intervals
from rlkernel.evaluation.result import Direction, Result

UNTRAINED, TRAINED, CHANGE = "untrained", "trained", "change"
_BASELINE = 1


@attrs.frozen(eq=False)
class Score:
    """A metric over test cases. Make one with ``of_share``, ``of_mean`` or ``of_auroc``."""

    _size: int
    _statistic: intervals.Statistic
    _percent: bool = False
    _better: Direction | None = None
    _is_share: bool = False

    @classmethod
    def of_share(cls, hits: ArrayLike, counts: ArrayLike | None = None) -> Self:
        """The accuracy: the share of cases that were got right.

        If cases have several trials, give each case's number of ``hits`` and its ``counts`` of
        trials. The interval is then as wide as for one trial to a case, since they may all agree.
        """
        if counts is None:
            hits, counts = np.asarray(hits, dtype=bool), 1
        mean = cls.of_mean(hits, counts, percent=True, better="higher")
        return attrs.evolve(mean, is_share=True)

    @classmethod
    def of_mean(
        cls,
        totals: ArrayLike,
        counts: ArrayLike = 1,
        *,
        percent: bool = False,
        better: Direction | None = None,
    ) -> Self:
        """A mean over cases; or over tokens or words, given each case's total and count of them."""
        above, below = np.broadcast_arrays(np.asarray(totals, dtype=float), counts)

        def statistic(times: NDArray[Any]) -> NDArray[Any]:
            with np.errstate(invalid="ignore"):  # A resample may have nothing to count.
                return np.asarray((times @ above) / (times @ below))

        return cls(len(above), statistic, percent, better)

    @classmethod
    def of_auroc(cls, values: ArrayLike, positive: ArrayLike) -> Self:
        """The AUROC: how often a positive case has a higher value than a negative one."""
        numbers, flags = np.asarray(values), np.asarray(positive, dtype=bool)
        negatives = np.flatnonzero(~flags)[np.argsort(numbers[~flags])]
        below = np.searchsorted(numbers[negatives], numbers[flags], "left")
        not_above = np.searchsorted(numbers[negatives], numbers[flags], "right")

        def statistic(counts: NDArray[Any]) -> NDArray[Any]:
            passed = np.pad(counts[:, negatives].cumsum(1), [(0, 0), (1, 0)])
            wins = (counts[:, flags] * (passed[:, below] + passed[:, not_above]) / 2).sum(1)
            with np.errstate(invalid="ignore"):  # A resample of one class has no figure.
                return np.asarray(wins / (counts[:, flags].sum(1) * passed[:, -1]))

        return cls(len(numbers), statistic, better="higher")

    @property
    def value(self) -> float:
        return float(self._statistic(np.ones((1, self._size)))[0])

    def result(self, system: str, measure: str) -> Result:
        """Return the value with its interval: Wilson's for a share, or else a bootstrap's."""
        value = self.value
        interval: intervals.Interval = None, None
        if np.isfinite(value) and self._is_share:
            interval = intervals.wilson(value, self._size)
        elif np.isfinite(value):
            interval = intervals.bootstrap(self._statistic, self._size)
        return Result(system, measure, value, *interval, percent=self._percent, better=self._better)

    def change(self, before: "Score", system: str, measure: str) -> Result:
        """Return this score minus ``before``, with a paired bootstrap interval.

        Both must list their cases in one order. If one has fewer, those first cases are compared.
        """
        size = min(self._size, before._size)

        def on_shared(score: Score, counts: NDArray[Any]) -> NDArray[Any]:
            return score._statistic(np.pad(counts, [(0, 0), (0, score._size - size)]))

        paired = Score(
            size, lambda counts: on_shared(self, counts) - on_shared(before, counts), self._percent
        )
        return attrs.evolve(paired.result(system, measure), better=self._better, cases=size)


def compare(
    measure: str, scores: Mapping[str, Score], against: Iterable[str] | None = None
) -> list[Result]:
    """Return the closing table's rows: each system's result, then ``trained``'s paired changes.

    ``scores`` has ``untrained``, ``trained`` and any baselines. The changes are from the systems
    in ``against``: by default, from ``untrained`` and from the best baseline.
    """
    rows = [score.result(system, measure) for system, score in scores.items()]
    if against is None:
        best = best_baseline(rows)
        against = [UNTRAINED, *([best.system] if best else [])]
    trained = scores[TRAINED]
    return rows + [trained.change(scores[s], f"{CHANGE} from {s}", measure) for s in against]


def place_of(system: str) -> int:
    """A key that sorts the table's systems: untrained, the baselines, trained, and its changes."""
    is_change = system.split(" ")[0] == CHANGE
    return 3 if is_change else {UNTRAINED: 0, TRAINED: 2}.get(system, _BASELINE)


def best_baseline(rows: Iterable[Result]) -> Result | None:
    """Return the best baseline among one measure's rows, if there is one."""
    baselines = [row for row in rows if place_of(row.system) == _BASELINE]
    return max(baselines, key=lambda r: -r.value if r.better == "lower" else r.value, default=None)
