"""Templates for ``rlkernel new``."""
