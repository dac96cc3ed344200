"""The components of the group ``rlkernel.rewards``."""
