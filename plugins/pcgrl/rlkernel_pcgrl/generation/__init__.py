"""Levels to order, from a trained run or from search."""
