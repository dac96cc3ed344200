"""Held-out figures, their confidence intervals, and comparisons between systems."""
