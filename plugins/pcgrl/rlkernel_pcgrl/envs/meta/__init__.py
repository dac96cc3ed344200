"""The env ``meta``: the env ``styled`` on many generated games at once."""
