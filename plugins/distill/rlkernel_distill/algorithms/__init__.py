"""The values of ``trainer.algorithm``: components with their own options, one to a file."""
