"""A course is one file of rows, with the losses that learn from it and the scores that test it."""
