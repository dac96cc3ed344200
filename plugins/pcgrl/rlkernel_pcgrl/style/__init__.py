"""The style of a game's examples: learning it, sampling terrain in it, and measuring it."""
