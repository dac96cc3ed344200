"""What a user sees in a terminal: progress, commands to paste, and escaped text."""
