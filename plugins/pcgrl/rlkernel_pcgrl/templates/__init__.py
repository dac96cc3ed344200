"""What ``rlkernel new game`` and ``rlkernel new env`` write."""
