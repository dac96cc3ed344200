"""The env ``styled``: sample a level like the examples, and edit it until it meets the goals."""
