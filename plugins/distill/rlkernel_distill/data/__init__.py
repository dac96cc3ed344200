"""From the files that users bring to tokens."""
