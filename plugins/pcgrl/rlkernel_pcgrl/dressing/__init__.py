"""Dressing levels in the art of a game's examples, by copying their cells on all layers at once."""

from rlkernel_pcgrl.dressing.dresser import Dresser, dress

__all__ = ["Dresser", "dress"]
