"""Skills that bring their own rows, loss and held-out score, one to a file."""
