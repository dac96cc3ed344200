"""Tasks: each is a dataset with the way to train on it and to score the student on it."""
