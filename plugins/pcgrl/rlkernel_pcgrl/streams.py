"""Seeds for random streams that never meet, whatever seeds users choose."""

import numpy as np

TRAINING, VALIDATION, EVALUATION, GENERATION = range(4)


def seed(*path: int) -> int:
    """A 62-bit seed for a purpose and its numbers. Paths that differ give unrelated seeds."""
    return int(np.random.SeedSequence([len(path), *path]).generate_state(1, np.uint64)[0] >> 2)
