"""Getting a game from what a user names: an installed game, a YAML or Python file, or a run."""
