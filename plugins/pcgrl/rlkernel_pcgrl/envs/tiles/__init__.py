"""The env ``pcgrl``: levels edited a tile at a time, as in gym-pcgrl."""
