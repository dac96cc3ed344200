"""The built-in games, one to a file. A new one goes here, with an entry point to name it."""
