"""What can be said of runs without plotting them."""
