"""Rewards on generated text, one to a file."""
