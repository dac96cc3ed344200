"""Templates for ``rlkernel new``: a game, an env, and a reward for levels."""
