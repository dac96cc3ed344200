"""This plugin's CLI commands, which only parse arguments and print."""
