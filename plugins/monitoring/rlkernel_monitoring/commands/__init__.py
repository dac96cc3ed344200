"""The commands of the group ``rlkernel.commands``. They parse and print."""
