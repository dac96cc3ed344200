"""The env ``reverse_play``: Sokoban levels made by pulling crates away from the solved state."""
