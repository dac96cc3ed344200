"""Projects of the editor LDtk (https://ldtk.io/json), as ``.ldtk``."""
