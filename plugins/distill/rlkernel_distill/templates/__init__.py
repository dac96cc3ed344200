"""What ``rlkernel new module`` writes."""
