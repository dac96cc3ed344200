"""Reducing a journal of any length, as it grows, in memory that stays flat."""
