"""The train, validation and test splits of sentences or recordings."""

import math
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import attrs

import rlkernel
from rlkernel_voice_rl.arrays import Array

MAX_VALIDATION, MAX_TEST = 24, 120
"""The most cases that are drawn for each."""

Case = TypeVar("Case")


@attrs.frozen
class Split(Generic[Case]):
    """Where there are too few cases to hold any out, training cases stand in."""

    train: list[Case]
    validation: list[Case]
    test: list[Case]
    is_held_out: bool
    """Whether ``test`` is apart from training."""

    def labelled(self, results: Sequence[rlkernel.Result]) -> list[rlkernel.Result]:
        """Mark results that were measured on ``test`` as held out, or as not."""
        return [attrs.evolve(each, held_out=self.is_held_out) for each in results]


def split(
    run: rlkernel.Run,
    key: str,
    cases: Sequence[Case],
    group: Callable[[Case], str],
    *,
    validation_share: float,
    test_share: float,
    test_set: Sequence[Case] | None = None,
    former: Callable[[], rlkernel.Splits[Array]],
) -> Split[Case]:
    """Split the cases of the option ``key`` by group, as ``run.split`` does."""
    groups = [*map(group, cases)]
    # Of long recordings, a few hold as many cases as are used.
    groups_per_case = len(set(groups)) / max(1, len(groups))
    indices = run.split(
        key,
        groups,
        validation=(validation_share, math.ceil(MAX_VALIDATION * groups_per_case)),
        test=(test_share, math.ceil(MAX_TEST * groups_per_case)),
        test_set=None if test_set is None else map(group, test_set),
        former=former,
    )
    train, validation = ([cases[i] for i in part] for part in (indices.train, indices.validation))
    if test_set is None:
        test = spread([cases[i] for i in indices.test] or train, MAX_TEST)
    elif not (test := [test_set[i] for i in indices.test]):
        raise rlkernel.InputError(
            f"{key.partition('.')[0]}.test_data: training saw all of it, so none is left to test on"
        )
    return Split(train, spread(validation or train, MAX_VALIDATION), test, len(indices.test) > 0)


def spread(cases: list[Case], most: int) -> list[Case]:
    """Take at most so many cases, evenly spaced."""
    count = min(most, len(cases))
    return [cases[number * len(cases) // count] for number in range(count)]
