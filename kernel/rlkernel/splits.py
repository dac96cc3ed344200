"""Holding out cases by their names alone, so that neither the seed nor their order plays a part."""

import hashlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray


def hold_out(names: Iterable[str], *parts: tuple[float, int]) -> list[NDArray[np.intp]]:
    """The indices of the cases in each of ``parts``, and then of those that are left to train on.

    A part is a share of the distinct names, and the most that it may take. Unless its share is 0 it
    takes at least one, but never the last. Cases of one name fall on one side.
    """
    digests = (hashlib.sha256(name.encode(errors="surrogatepass")).digest() for name in names)
    keys = np.fromiter((int.from_bytes(each[:8]) for each in digests), np.uint64)
    order = np.argsort(keys, kind="stable")
    _, firsts = np.unique(keys[order], return_index=True)
    sizes = [min(max(1, round(share * len(firsts))), most) if share else 0 for share, most in parts]
    cuts = firsts.take(np.cumsum(sizes, dtype=int), mode="clip") if len(keys) else [0] * len(parts)
    return np.split(order, cuts)
