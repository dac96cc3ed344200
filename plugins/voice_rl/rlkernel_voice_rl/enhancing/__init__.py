"""The trainer and the env that make a speech enhancer."""
