"""Hyperparameter sweeps: grids and searches whose trials are ordinary runs."""
