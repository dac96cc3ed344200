"""The components of the group ``rlkernel.observers``."""
