"""Parsing the sizes, ranges and names in configs, game files and flags."""

import re
from collections.abc import Iterable

import rlkernel

SIDES = range(3, 257)
"""The widths and heights of the levels that can be generated."""
MAX_CELLS = 16_384
"""Their largest area. Edit logs and heatmaps hold cell numbers and counts in 16 bits."""


def parse_size(text: str) -> tuple[int, int]:
    """Parse a width and height such as ``11x7``."""
    found = re.fullmatch(r"\s*(\d{1,9})\s*[xX×]\s*(\d{1,9})\s*", text)
    if not found:
        raise rlkernel.InputError(f"a size is WIDTHxHEIGHT, as in 11x7; got {text!r}")
    return validate_size(int(found[1]), int(found[2]))


def validate_size(width: int, height: int) -> tuple[int, int]:
    if width not in SIDES or height not in SIDES:
        raise rlkernel.InputError(
            f"generated levels are {SIDES[0]} to {SIDES[-1]} tiles a side, not {width} × {height}"
        )
    if width * height > MAX_CELLS:
        raise rlkernel.InputError(
            f"generated levels have at most {MAX_CELLS:,} cells, "
            f"and {width} × {height} is {width * height:,}"
        )
    return width, height


def parse_range(text: str) -> tuple[int, int | None]:
    """Parse ``3``, ``2..5``, ``..5`` or ``16..`` into its low and high ends."""
    found = re.fullmatch(r"(\d{1,9})|(\d{0,9})\s*\.\.\s*(\d{0,9})", text.strip())
    if not found:
        raise rlkernel.InputError(f"expected a whole number, 2..5 or 16.., got {text!r}")
    low, high = found[1] or found[2] or "0", found[1] or found[3]
    if high and int(low) > int(high):
        raise rlkernel.InputError(f"the range {text} runs backwards; write {high}..{low}")
    return int(low), int(high) if high else None


def parse_percentages(text: str) -> tuple[float, float | None]:
    """Parse ``2%``, ``0.5%..2%``, ``..5%`` or ``30%..`` into its low and high ends."""
    number = r"(\d{1,3}(?:\.\d+)?)\s*"
    found = re.fullmatch(rf"{number}%|(?:{number}%?)?\s*\.\.\s*(?:{number}%)?", text.strip())
    if not found:
        raise rlkernel.InputError(f"expected a share such as 2%, 1%..3% or 30%.., got {text!r}")
    low, high = float(found[1] or found[2] or 0), found[1] or found[3]
    if not low <= float(high or 100) <= 100:
        raise rlkernel.InputError(f"the share {text} must run upwards, within 100%")
    return low, float(high) if high else None


def resolve_name(noun: str, name: str, names: Iterable[str]) -> str:
    """Return the game's own spelling of a name, or raise with a suggestion."""
    spellings = {rlkernel.fold_name(each): each for each in names}
    if rlkernel.fold_name(name) not in spellings:
        hint = rlkernel.suggest(name, spellings.values())
        raise rlkernel.InputError(f"the game has no {noun} {name!r}; {hint}")
    return spellings[rlkernel.fold_name(name)]
