"""Readings of the machine, each against the tightest limit that binds this process."""
