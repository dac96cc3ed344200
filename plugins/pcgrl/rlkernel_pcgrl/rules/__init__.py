"""What a game is built from: tiles, statistics and goals. The games are in ``games``."""
