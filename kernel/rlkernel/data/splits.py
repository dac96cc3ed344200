"""Train, validation and test splits, by a hash of each case: seed and order play no part."""

from collections.abc import Iterable
from typing import Generic, TypeVar

import attrs
import numpy as np
from numpy.typing import NDArray

from rlkernel.data.hashing import sha256

T_co = TypeVar("T_co", covariant=True)


@attrs.frozen
class Splits(Generic[T_co]):
    """A dataset's training, validation and test cases."""

    train: T_co
    validation: T_co
    test: T_co


def hold_out(names: Iterable[str], *parts: tuple[float, int]) -> list[NDArray[np.intp]]:
    """Split cases: return the indices in each of ``parts``, and then those left to train on.

    A part is a share of the distinct names, and the most that it may take. Unless its share is 0 it
    takes at least one, but never the last. Cases of one name fall on one side.
    """
    keys = np.fromiter((int.from_bytes(sha256(name)[:8]) for name in names), np.uint64)
    order = np.argsort(keys, kind="stable")
    _, firsts = np.unique(keys[order], return_index=True)
    sizes = [min(max(1, round(share * len(firsts))), most) if share else 0 for share, most in parts]
    cuts = firsts.take(np.cumsum(sizes, dtype=int), mode="clip") if len(keys) else [0] * len(parts)
    return np.split(order, cuts)
