"""Losses over a ``TokenBatch``, one to a file."""
