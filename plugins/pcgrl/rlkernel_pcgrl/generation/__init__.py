"""Generating levels that fit a request, from a trained policy or from search."""
