"""The first key of each random stream's seed, which keeps the streams independent."""

TRAINING, VALIDATION, EVALUATION, GENERATION = range(4)

WIDE_BITS = 62
ENV_BITS = 31
"""For third-party envs. NumPy's ``RandomState`` takes 32 bits, and a C ``int`` takes 31."""


def narrowed(seed: int, bits: int) -> int:
    """Return the top ``bits`` bits of a seed from ``rlkernel.derive_seed``."""
    return seed >> (WIDE_BITS - bits)
