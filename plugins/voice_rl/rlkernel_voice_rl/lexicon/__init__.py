"""A lexicon: respellings or phonemes that take the place of words before they are spoken."""

from rlkernel_voice_rl.lexicon.compiling import BuiltIn, build_in
from rlkernel_voice_rl.lexicon.lexicon import Lexicon

__all__ = ["BuiltIn", "Lexicon", "build_in"]
