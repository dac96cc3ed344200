"""Trained policies in NumPy, so that generating levels needs no torch."""
