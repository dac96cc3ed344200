"""CPU, RAM and GPU usage, each measured against the tightest limit on this process."""
