"""What ``rlkernel new`` writes."""
