"""What a check of pronunciation reports."""

from pathlib import Path
from typing import Literal

import attrs


@attrs.frozen
class Finding:
    """A word or a symbol that a voice is likely to say wrongly."""

    word: str
    """As it is written, and as a lexicon would have it. It may be a phrase: "Elm St."."""
    reason: Literal["dictionary", "symbol", "unknown", "misheard"]
    """The dictionary disagrees; a sign or an abbreviation is read literally; the dictionary lacks
    the word; or an ASR model keeps mishearing it."""
    phonemes: str
    """What the voice is given for it."""
    expected: str = ""
    """What it probably should be, as a lexicon's entry: words, or phonemes in ``[[ ]]``."""
    said_as: str = ""
    """The phonemes in plain letters, or what the ASR model wrote."""
    clip: Path | None = None
    """The voice saying it. A symbol has none."""
