"""The env ``gymnasium``: any env that is registered with Gymnasium."""
