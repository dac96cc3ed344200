"""This plugin's observers, one to a file."""
