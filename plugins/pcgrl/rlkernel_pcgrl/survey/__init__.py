"""Surveying a Tiled or LDtk project, and proposing a game file for it."""
