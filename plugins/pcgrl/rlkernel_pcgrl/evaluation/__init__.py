"""Validation and evaluation: every system plays the same held-out episodes to their ends.

Taking the first episodes to end from a stream of them would favour the short ones.
"""
