"""The training loop, and all that starts, checkpoints and ends a run."""
