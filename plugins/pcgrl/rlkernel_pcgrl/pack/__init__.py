"""Packs: verified layouts, from which a small loader makes levels inside a shipped game."""
