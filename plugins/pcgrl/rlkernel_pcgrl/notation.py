"""How sizes, ranges and names are written in configs, game files and flags."""

import re
from collections.abc import Iterable

import rlkernel

SIDES = range(3, 65)
"""The widths and heights of the levels that can be generated."""


def size(text: str) -> tuple[int, int]:
    """The width and height in ``11x7``."""
    found = re.fullmatch(r"\s*(\d{1,9})\s*[xX×]\s*(\d{1,9})\s*", text)
    if not found:
        raise rlkernel.InputError(f"a size is WIDTHxHEIGHT, as in 11x7; got {text!r}")
    return checked_size(int(found[1]), int(found[2]))


def checked_size(width: int, height: int) -> tuple[int, int]:
    if width not in SIDES or height not in SIDES:
        raise rlkernel.InputError(
            f"generated levels are {SIDES[0]} to {SIDES[-1]} tiles a side, not {width} × {height}"
        )
    return width, height


def span(text: str) -> tuple[int, int | None]:
    """The ends of ``3``, ``2..5``, ``..5`` or ``16..``."""
    found = re.fullmatch(r"(\d{1,9})|(\d{0,9})\s*\.\.\s*(\d{0,9})", text.strip())
    if not found:
        raise rlkernel.InputError(f"expected a whole number, 2..5 or 16.., got {text!r}")
    low, high = found[1] or found[2] or "0", found[1] or found[3]
    if high and int(low) > int(high):
        raise rlkernel.InputError(f"the range {text} runs backwards; write {high}..{low}")
    return int(low), int(high) if high else None


def fold(name: str) -> str:
    """The form in which names are compared: letter case, and ``-``, ``_`` or a space, aside."""
    return re.sub(r"[_ ]", "-", name.strip().casefold())


def known(noun: str, name: str, names: Iterable[str]) -> str:
    """The game's own spelling of a name."""
    spellings = {fold(each): each for each in names}
    if fold(name) not in spellings:
        hint = rlkernel.suggest(name, spellings.values())
        raise rlkernel.InputError(f"the game has no {noun} {name!r}; {hint}")
    return spellings[fold(name)]
