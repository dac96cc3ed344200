"""Sentences or recordings, divided three ways."""

from collections.abc import Iterable
from pathlib import Path
from typing import Self

import attrs

import rlkernel

MOST_VALIDATION, MOST_TEST = 24, 120


@attrs.frozen
class Splits:
    training: list[str]
    validation: list[str]
    test: list[str]

    @classmethod
    def of(
        cls, names: Iterable[str], validation_share: float, test_share: float, source: Path
    ) -> Self:
        cases = list(names)
        parts = rlkernel.hold_out(
            cases, (test_share, MOST_TEST), (validation_share, MOST_VALIDATION)
        )
        test, validation, training = ([cases[index] for index in part] for part in parts)
        if not (test and validation):
            raise rlkernel.InputError(
                f"{source} has too little in it: some to train on, to validate on and to test on "
                f"are needed, and it has {len(cases)}"
            )
        return cls(training, validation, test)
