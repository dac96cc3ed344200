"""The env ``rooms``, in which each edit changes the layout of a dungeon on a grid."""
