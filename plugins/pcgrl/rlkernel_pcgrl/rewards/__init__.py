"""Rewards for edits to levels."""
