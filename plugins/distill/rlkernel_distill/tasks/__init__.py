"""Tasks: each is a dataset, with the way to train on it. Algorithms and modules each make one."""
