"""Games: tiles, statistics and goals, one game to a file."""
