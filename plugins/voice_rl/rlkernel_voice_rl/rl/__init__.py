"""The reinforcement learning that both trainers share."""
