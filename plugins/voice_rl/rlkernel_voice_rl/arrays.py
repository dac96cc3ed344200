"""Arrays, and the generators that fill them."""

import zlib
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

import rlkernel

Array: TypeAlias = NDArray[Any]


def padded(rows: Sequence[Array]) -> Array:
    """``(B, longest)``: rows of any lengths, with zeros after the shorter ones."""
    longest = max(len(row) for row in rows)
    return np.stack([np.pad(row, (0, longest - len(row))) for row in rows])


def generator_of(name: str) -> np.random.Generator:
    """For what must be the same in every run, such as held-out cases."""
    return np.random.default_rng(zlib.crc32(name.encode()))


def generator_of_update(run: rlkernel.Run, purpose: str) -> np.random.Generator:
    """For an update's draws. It depends on no earlier update, so checkpoints need not hold it."""
    return np.random.default_rng([run.seed, run.step, run.rank, zlib.crc32(purpose.encode())])
