"""What a run that an earlier release stored needs, in order to open as it was."""

from collections.abc import Iterable

import rlkernel
from rlkernel_voice_rl.arrays import Array


def former_split(
    names: Iterable[str], validation_share: float, test_share: float
) -> rlkernel.Splits[Array]:
    """Draw the split of a run that stored none: by each sentence or segment's exact name."""
    test, validation, train = rlkernel.hold_out(names, (test_share, 120), (validation_share, 24))
    return rlkernel.Splits(train, validation, test)
