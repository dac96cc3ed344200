"""LDtk's identifiers, which allow less than a game's names do."""

import re
import unicodedata
from collections.abc import Iterable

OUTER_WALL = "outer_wall"
"""The level field which says that we drew a wall round the level."""


def identifiers(names: Iterable[str]) -> list[str]:
    """Return a distinct identifier for each name: lower-case ASCII letters, digits and ``_``."""
    found: list[str] = []
    for name in names:
        letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
        plain = "_".join(re.findall(r"[a-z0-9]+", letters))
        if not plain[:1].isalpha():
            plain = f"id_{plain or len(found)}"
        while plain in found:
            plain += f"_{len(found)}"
        found.append(plain)
    return found
