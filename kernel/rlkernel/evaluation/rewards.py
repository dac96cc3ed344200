"""The closing table's rows for a run's own rewards."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rlkernel.evaluation.result import Result
from rlkernel.evaluation.score import TRAINED, UNTRAINED, Score, compare

RewardScores: TypeAlias = Mapping[str, Mapping[str, ArrayLike]]
"""By system and then by label, a reward's unweighted score on each case: NaN for ``None``."""

_TOTAL = "total"


def reward_rows(
    weights: Mapping[str, float], scores: RewardScores, against: Iterable[str] | None
) -> list[Result]:
    """Compare the systems by the rewards' weighted sum, if there are several, and then by each.

    A case to which a reward does not apply is left out of its mean, and adds nothing to the sum.
    """
    tables = {system: _with_total(weights, each) for system, each in scores.items() if each}
    rows, others = [], None if against is None else list(against)
    for label in [_TOTAL, *weights]:
        means = {
            system: Score.of_mean(
                np.nan_to_num(table[label]),
                ~np.isnan(table[label]),
                better="lower" if weights.get(label, 1) < 0 else "higher",
            )
            for system, table in tables.items()
            if label in table and not np.isnan(table[label]).all()
        }
        if {UNTRAINED, TRAINED} <= means.keys():
            rows += compare(f"reward {label}", means, others and [s for s in others if s in means])
        else:
            rows += [mean.result(system, f"reward {label}") for system, mean in means.items()]
    return rows


def _with_total(
    weights: Mapping[str, float], scores: Mapping[str, ArrayLike]
) -> dict[str, NDArray[np.float64]]:
    table = {label: np.asarray(each, np.float64) for label, each in scores.items()}
    if len(weights) > 1 and weights.keys() <= table.keys():
        weighted = np.array([weight * table[label] for label, weight in weights.items()])
        table[_TOTAL] = np.where(np.isnan(weighted).all(0), np.nan, np.nansum(weighted, 0))
    return table
