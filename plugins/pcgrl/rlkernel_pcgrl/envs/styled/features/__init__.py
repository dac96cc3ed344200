"""The policy's inputs in the env ``styled``: those of any game, or those specific to one."""
