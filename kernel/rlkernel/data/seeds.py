"""Deriving independent RNG streams from a few integer or string keys.

Stored runs depend on these formulas.
"""

import zlib

import numpy as np


def derive_seed(*keys: int | str) -> int:
    """Derive a 62-bit seed. Keys that differ in any way give unrelated seeds."""
    sequence = np.random.SeedSequence([len(keys), *map(_number, keys)])
    return int(sequence.generate_state(1, np.uint64)[0] >> 2)


def derive_rng(*keys: int | str) -> np.random.Generator:
    """Derive a NumPy RNG. ``derive_rng(run.seed, run.step, "noise")`` needs no checkpointing."""
    return np.random.default_rng([*map(_number, keys)])


def _number(key: int | str) -> int:
    return zlib.crc32(key.encode()) if isinstance(key, str) else key
