"""What every kind of env of levels shares: its task, episodes, vector env and rollouts."""
