"""The first key of each random stream's seed, which keeps the streams independent."""

import rlkernel

TRAINING, VALIDATION, EVALUATION, GENERATION = range(4)


def for_any_env(*keys: int) -> int:
    """Derive a seed of 31 bits. NumPy's ``RandomState`` takes 32, and a C ``int`` takes 31."""
    return rlkernel.derive_seed(*keys) >> 31
