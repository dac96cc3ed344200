"""Runs as one offline page, or as a picture of their curves."""
