"""Dungeons on a grid: the rooms of a game's examples, and the layouts that join them."""
