"""Rewards on an ``AudioBatch``, one to a file."""
