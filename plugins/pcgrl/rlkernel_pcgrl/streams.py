"""Seeds for random streams that never meet, whatever seeds users choose."""

import numpy as np

TRAINING, VALIDATION, EVALUATION, GENERATION = range(4)

WIDE_BITS = 62
ENV_BITS = 31
"""For envs that are not ours. NumPy's ``RandomState`` takes 32 bits, a C ``int`` takes 31."""


def seed(*path: int, bits: int = WIDE_BITS) -> int:
    """A seed for a purpose and its numbers. Paths that differ give unrelated seeds."""
    state = np.random.SeedSequence([len(path), *path]).generate_state(1, np.uint64)
    return int(state[0]) >> (64 - bits)
