"""The train, validation and test splits of sentences or recordings."""

from collections.abc import Iterable
from pathlib import Path

import rlkernel

MAX_VALIDATION, MAX_TEST = 24, 120


def split(
    names: Iterable[str], validation_share: float, test_share: float, source: Path
) -> rlkernel.Splits[list[str]]:
    cases = list(names)
    parts = rlkernel.hold_out(cases, (test_share, MAX_TEST), (validation_share, MAX_VALIDATION))
    test, validation, train = ([cases[index] for index in part] for part in parts)
    if not (test and validation):
        raise rlkernel.InputError(
            f"{source} has too little in it: some to train on, to validate on and to test on "
            f"are needed, and it has {len(cases)}"
        )
    return rlkernel.Splits(train, validation, test)
